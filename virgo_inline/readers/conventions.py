"""What an HDF5 file says of its units, cosmology and box, brought to Gadget's conventions.

In those, lengths and masses are divided by little h, velocities are peculiar ones over the root of
the scale factor, energies are physical, and a smoothing length is the kernel's support radius.
"""

from typing import Any

import h5py
import numpy as np

from ..constants import HUBBLE_RATE
from ..errors import VirgoError
from ..inputs.gas import box_sides
from .part import comoving_fact

GROUPS = ("Header", "Parameters", "Cosmology", "Units", "HydroScheme")
# Each fact's attribute in Gadget and AREPO, then in GIZMO and in SWIFT where that differs.
FACTS = {
    "omega_matter": ("Omega0", "Omega_Matter", "Omega_m"),
    "omega_lambda": ("OmegaLambda", "Omega_Lambda", "Omega_lambda"),
    "omega_baryon": ("OmegaBaryon", "Omega_Baryon", "Omega_b"),
    "hubble": ("HubbleParam", "h"),
    "length_in_cm": ("UnitLength_in_cm", "UnitLength_In_CGS", "Unit length in cgs (U_L)"),
    "mass_in_g": ("UnitMass_in_g", "UnitMass_In_CGS", "Unit mass in cgs (U_M)"),
    "velocity_in_cm_per_s": ("UnitVelocity_in_cm_per_s", "UnitVelocity_In_CGS"),
    "comoving": ("ComovingIntegrationOn", "Cosmological run"),
    "no_group": ("FOF:group_id_default",),
}
# A dataset times the scale factor to this power is physical: in Gadget, and usually in SWIFT.
SCALE_POWERS = {"velocity": (0.5, 0), "internal_energy": (0, -2)}


class Conventions:
    """Reads the attributes of one open file."""

    def __init__(self, file: h5py.File) -> None:
        self._file = file
        self._groups = [file[name].attrs for name in GROUPS if name in file]
        self._switches = file["Config"].attrs if "Config" in file else {}
        self._is_swift = bool(
            self.values("Unit length in cgs (U_L)") or self.values("Kernel gamma")
        )
        self._is_swift |= "PartType0/InternalEnergies" in file
        self._is_gadget4 = "Parameters" in file and "Hubble" in file["Parameters"].attrs

    def values(self, name: str, *default: Any) -> list:
        """An attribute as a list, from whichever group has it."""
        found = next((group[name] for group in self._groups if name in group), default)
        return np.ravel(found).tolist()

    def time(self) -> float | None:
        """The scale factor in a comoving run. SWIFT keeps that apart from the time."""
        scale, is_comoving = self.values("Scale-factor"), self.values("Cosmological run") == [1]
        return next(map(float, scale * is_comoving + self.values("Time") + scale), None)

    def box(self) -> np.ndarray:
        """The periodic sides. Codes write a BoxSize for an open run too."""
        sides = box_sides(self.values("BoxSize", 0))
        said = self.values("PeriodicBoundariesOn") + self.values("InitialConditions:periodic")
        if self._is_gadget4 and "Config" in self._file:
            said = ["PERIODIC" in self._switches]
        for axis, name in enumerate("XYZ"):  # a box that Gadget-4 has halved, or AREPO stretched
            sides[axis] /= 2 ** float(self._switches.get(f"LONG_{name}_BITS", 0))
            sides[axis] *= float(self._switches.get(f"LONG_{name}", 1))
        return sides if not said or float(said[0]) else np.zeros(3)

    def facts(self) -> dict[str, float]:
        """The units and the cosmology, by the names of `UnitSettings`."""
        facts = comoving_fact(self.time(), self.values("Redshift", None)[0])
        for key, names in FACTS.items():
            if found := [value for name in names for value in self.values(name)]:
                facts[key] = float(found[0])
        if seconds := self.values("Unit time in cgs (U_t)"):
            facts["velocity_in_cm_per_s"] = facts.get("length_in_cm", 0) / seconds[0]
        # Where the numbers have another little h or none, the units take up the difference.
        true_h = in_numbers = facts.get("hubble") or 1.0
        if self._is_swift or self.values("UnitLength_In_CGS") or self._has_no_h():
            facts["hubble"], in_numbers = true_h, 1.0
        elif facts.get("comoving") and facts.get("length_in_cm") and self._is_gadget4:
            rate = self.values("Hubble")[0] * facts.get("velocity_in_cm_per_s", 0)
            rate /= facts["length_in_cm"] * HUBBLE_RATE
            if rate and abs(rate - 1) > 1e-3:  # HubbleParam is 1, and Hubble holds H0
                facts["hubble"] = true_h = true_h * rate
        for name in {"length_in_cm", "mass_in_g"} & set(facts):
            facts[name] *= true_h / in_numbers
        return facts

    def factors(self, datasets: dict[str, str]) -> dict[str, float]:
        """What the particles' fields, in the named datasets, must be multiplied by."""
        gas, factors = self._file.get("PartType0", {}), {}
        if not self._is_swift:
            return {}
        if datasets["smoothing_length"] in gas:
            if not (gamma := self.values("Kernel gamma")):
                raise VirgoError("lacks HydroScheme's Kernel gamma, for SWIFT's smoothing lengths")
            factors["smoothing_length"] = float(gamma[0])
        for field, (gadgets, usual) in SCALE_POWERS.items():
            stored = gas.get(datasets[field], self._file.get(f"PartType1/{datasets[field]}"))
            if stored is not None and self.facts().get("comoving"):
                power = np.ravel(stored.attrs.get("a-scale exponent", usual))[0]
                factors[field] = (self.time() or 1.0) ** float(power - gadgets)
        return factors

    def _has_no_h(self) -> bool:
        """Gadget-4 says so of each dataset, where the run is not comoving."""
        positions = self._file.get("PartType0/Coordinates")
        return positions is not None and not np.any(positions.attrs.get("h_scaling", -1))
