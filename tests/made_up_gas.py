"""Whole gas whose shocks are known, and that gas as each code would write it."""

import struct
from dataclasses import replace

import h5py
import numpy as np

from virgo_inline import Gas
from virgo_inline.settings import UnitSettings

KPC, MASS_UNIT = 3.085678e21, 1.989e43
COSMOLOGY = UnitSettings(KPC, MASS_UNIT, 1e5, 0.7, 0.3, 0.7, 0.05, comoving=True)
SIDE = 24  # across a shock tube, in mean spacings of the upstream gas
TUBE = (0, SIDE, SIDE)
SPACING = 80.0  # in kpc/h, where the tube is in a comoving run


def lattice(*sides, jitter=0.15):
    points = np.indices(sides).reshape(3, -1).T + 0.5
    return points + np.random.default_rng(0).normal(0, jitter, points.shape)


def gas_at(position, velocity=0.0, density=1.0, sound_speed=1.0, mass=1.0, neighbours=64):
    ones = np.ones(len(position))
    return Gas(
        np.arange(len(position)),
        position,
        smoothing_length=np.cbrt(neighbours * mass / density / (4 / 3 * np.pi)) * ones,
        velocity=velocity * np.ones(position.shape),
        density=density * ones,
        internal_energy=0.9 * sound_speed**2 * ones,
        mass=mass * ones,
    )


def ratios(mach):
    """Of density and of temperature, across a shock."""
    compression = 4 * mach**2 / (mach**2 + 3)
    return compression, (5 * mach**2 - 1) / 4 / compression


def shock_tube(mach, neighbours=64, place=0.0):
    """A shock, broadened as SPH would, that runs along x into gas of density and sound speed 1."""
    compression, heating = ratios(mach)
    grid = np.linspace(-40, 40, 8001)
    shocked = (1 - np.tanh(grid / (0.22 * np.cbrt(neighbours)))) / 2
    volume = 1 + (1 / compression - 1) * shocked
    mass = np.cumsum(1 / volume) * (grid[1] - grid[0])
    before = int(10 * compression)
    position = lattice(before + 14, SIDE, SIDE)
    position[:, 0] = np.interp(position[:, 0] - before + mass[4000], mass, grid)
    shocked, volume = (np.interp(position[:, 0], grid, each) for each in (shocked, volume))
    velocity = np.outer(mach * (1 - volume), (1, 0, 0))
    sound_speed = np.sqrt(1 + (heating - 1) * shocked)
    position[:, 0] += place
    return gas_at(position, velocity, 1 / volume, sound_speed, 1.0, neighbours)


def in_cosmos(gas, a, spacing=SPACING, sound_speed=300.0):
    """The same physical gas at a scale factor, with a Hubble flow along x taken off."""
    peculiar = gas.velocity * sound_speed
    peculiar[:, 0] -= expansion(a) * spacing * gas.position[:, 0]
    return replace(
        gas,
        position=gas.position * spacing,
        smoothing_length=gas.smoothing_length * spacing,
        velocity=peculiar / np.sqrt(a),
        density=gas.density / spacing**3,
        internal_energy=gas.internal_energy * sound_speed**2,
    )


def expansion(a):
    """a H in km/s per kpc/h."""
    return 0.1 * a * np.sqrt(0.3 / a**3 + 0.7)


def write_as(code, path, gas, a, box):
    """Gas in COSMOLOGY's units and Gadget's conventions, as a file in those of a code."""
    header = {"NumPart_ThisFile": [len(gas), 0], "Time": a, "Redshift": 1 / a - 1, "BoxSize": box}
    cosmology = {"Omega0": 0.3, "OmegaLambda": 0.7, "HubbleParam": 0.7}
    units = {"UnitLength_in_cm": KPC, "UnitMass_in_g": MASS_UNIT, "UnitVelocity_in_cm_per_s": 1e5}
    data = {
        "Coordinates": gas.position,
        "Velocities": gas.velocity,
        "ParticleIDs": gas.id.astype("u4"),
        "Masses": gas.mass,
        "InternalEnergy": gas.internal_energy,
        "Density": gas.density,
        "SmoothingLength": gas.smoothing_length,
    }
    if code.startswith("binary"):
        return write_format_1(path, data, a, box, is_gadget4=code == "binary 4")
    parameters = cosmology | units | {"ComovingIntegrationOn": 1}
    groups = {"Header": header}
    if code == "OpenGadget3":
        header |= cosmology | {"MassTable": [data.pop("Masses")[0], 0]}
    elif code == "Gadget-4":
        groups |= {"Parameters": parameters | {"Hubble": 0.1}, "Config": {"PERIODIC": ""}}
    elif code == "AREPO":
        groups |= {"Parameters": parameters | {"PeriodicBoundariesOn": 1}}
        data["Machnumber"] = 0 * data.pop("SmoothingLength")
    elif code == "GIZMO":
        header |= {"Omega_Matter": 0.3, "Omega_Lambda": 0.7, "HubbleParam": 0.7}
        header |= {"UnitLength_In_CGS": KPC / 0.7, "UnitMass_In_CGS": MASS_UNIT / 0.7}
        header |= {"UnitVelocity_In_CGS": 1e5, "ComovingIntegrationOn": 1}
    else:  # these two have Mpc, and no little h
        length, mass = 1e-3 / 0.7, 1 / 0.7
        header["BoxSize"] = np.multiply(box, length)
        scales = {"Coordinates": length, "SmoothingLength": length, "Masses": mass}
        for name, scale in (scales | {"Density": mass / length**3}).items():
            data[name] = data[name] * scale
    if code == "Gadget-4 without h":
        changed = {"HubbleParam": 1.0, "Hubble": 70.0, "UnitLength_in_cm": 1000 * KPC}
        groups |= {"Parameters": parameters | changed}
    elif code == "SWIFT":
        header |= {"Time": 0.006, "Scale-factor": a}
        data["Velocities"] = data["Velocities"] * np.sqrt(a)
        data["Densities"] = data.pop("Density")
        data["InternalEnergies"] = data.pop("InternalEnergy") * a**2
        data["SmoothingLengths"] = data.pop("SmoothingLength") / 2.018932
        groups["HydroScheme"] = {"Kernel gamma": [2.018932]}
        groups["Cosmology"] = {"Cosmological run": 1, "h": 0.7, "Omega_m": 0.3, "Omega_lambda": 0.7}
        groups["Units"] = {
            "Unit length in cgs (U_L)": [1000 * KPC],
            "Unit mass in cgs (U_M)": [MASS_UNIT],
            "Unit time in cgs (U_t)": [KPC / 100],
        }
    with h5py.File(path, "w") as file:
        file.create_group("PartType0").update(data)
        for name, attributes in groups.items():
            file.create_group(name).attrs.update(attributes)
    return path


def write_format_1(path, data, a, box, is_gadget4):
    count, side = len(data["Masses"]), max(box)
    if is_gadget4:  # with two particle types
        head = struct.pack("<4q5di20x", count, 0, count, 0, 0, 0, a, 1 / a - 1, side, 1)
    else:
        counts, times = [count, 0, 0, 0, 0, 0], (a, 1 / a - 1)
        head = struct.pack("<6I48x2d8x6I4xi4d96x", *counts, *times, *counts, 1, side, 0.3, 0.7, 0.7)
    blocks = [each.astype("u4" if "ID" in name else "f4").tobytes() for name, each in data.items()]
    marked = (struct.pack(f"<I{len(raw)}sI", len(raw), raw, len(raw)) for raw in (head, *blocks))
    path.write_bytes(b"".join(marked))
    return path
