"""The one path from gas to labels, shared by the C hooks, Python and the command line."""

from __future__ import annotations

import logging
import operator
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import AnyPath, VirgoError
from .fronts.stage import FrontStage
from .geometry.threads import FEWEST_ROWS, using_threads
from .halos.memberships import Memberships
from .halos.stage import identity, output_halos
from .inputs.gas import Gas, box_sides
from .inputs.labels import Labels
from .inputs.members import Members
from .parallel.cores import default_threads
from .parallel.ranks import Ranks
from .physics.injection import Efficiency, Injection
from .settings import Settings, UnitSettings
from .store.dump import Dump
from .store.folder import HALOS
from .store.states import find_state
from .store.stopwatch import Stopwatch
from .store.writer import RunWriter

if TYPE_CHECKING:
    from mpi4py.MPI import Intracomm

log = logging.getLogger("virgo_inline")


class Pipeline:
    """Finds the shocks, fronts and haloes of one run.

    Making it and all methods but `classify` are collective: every rank must call them. A collective
    call that fails raises the same `VirgoError` on all ranks, and changes nothing.

    Parameters
    ----------
    comm : mpi4py communicator, optional
        The ranks that share the gas. Without it, this is one process and needs no MPI.
    model : path, optional
        A folder written by `virgo-train`. Only a frozen run must have one.
    run : path, optional
        The folder that outputs go to. It is made, or continued.
    box_size : float or three floats
        The periodic sides, in the unit of the positions. 0 is an open direction.
    settings : Settings or path, optional
        The settings, or a TOML file that holds them.
    efficiency : callable, optional
        Your own function for cosmic-ray efficiencies; see docs/cosmic-rays.md.
    fronts : bool
        False is for haloes alone, and leaves the fronts of the run folder unread.
    units : UnitSettings, optional
        What the host knows of its units. That counts over the settings.
    has_times : bool
        False where the times only count the outputs, so that none is taken for a scale factor.

    Examples
    --------
    >>> with Pipeline(run="example", box_size=60) as pipeline:
    ...     labels = pipeline.output_fronts(0, 0.0, gas)
    >>> np.unique(labels.shock_id).tolist()
    [-1, 0, 1]
    """

    def __init__(
        self,
        comm: Intracomm | None = None,
        *,
        model: AnyPath | None = None,
        run: AnyPath | None = None,
        box_size: Any = 0,
        settings: Settings | AnyPath | None = None,
        efficiency: Efficiency | None = None,
        fronts: bool = True,
        units: UnitSettings | None = None,
        has_times: bool = True,
    ) -> None:
        self.ranks = ranks = Ranks(comm)
        self.writer: RunWriter | None = None
        self._is_closed = False
        self._front_stage: FrontStage | None = None
        try:
            with ranks.together():
                self.box = box_sides(box_size)
                ranks.require_same(self.box, "the box size")
                self.settings = ranks.from_first(lambda: Settings.of(settings).with_units(units))
                self.threads = self.settings.parallel.threads or default_threads(ranks)
                model, run = ranks.from_first(lambda: (model, run))
                if run is not None:
                    self.writer = RunWriter(run, ranks)
                if self.writer and not fronts:
                    self.writer.claim(HALOS, identity(self.box, self.settings.halos))
                if fronts:
                    injection = Injection(self.settings.cosmic_rays, efficiency)
                    self._front_stage = FrontStage(
                        model, self.box, self.settings, injection, self.writer, ranks, has_times
                    )
                self._dump = Dump(self.settings, self.box, model, ranks)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Pipeline:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the run folder and the communicator."""
        self._is_closed = True
        if self.writer:
            self.writer.close()
        self.ranks.close()

    def load_model(self, model: AnyPath) -> None:
        """Take up a newly trained model. Front IDs stay as they are.

        Parameters
        ----------
        model : path
            A folder written by `virgo-train`. After a failure, the earlier model stays.
        """
        with self._together():
            self._dump.write("load_model", source=model)
            self._fronts.load_model(self.ranks.from_first(lambda: model))

    def classify(self, time: float, gas: Gas, out: Labels | None = None) -> Labels:
        """Label any of this rank's gas, by the model and the last refresh, without communication.

        Parameters
        ----------
        time : float
            The host's time, which is the scale factor in a comoving run.
        gas : Gas
            The particles to label, such as a step's active ones, in any order.
        out : Labels, optional
            Arrays to fill, from `Labels.wanted`. By default, new ones are made.

        Returns
        -------
        Labels
            A row for each particle of `gas`.
        """
        self._require_open()
        self._dump.write("classify", gas, time=time)
        with using_threads(self.threads if np.size(gas.id) > FEWEST_ROWS else 1):
            self._fronts.classify(float(time), gas, out := _room(gas, out))
        return out

    def with_gradients(self, time: float, gas: Gas) -> Gas:
        """Compute the fields of a snapshot's gas that a model needs, and that a host would have.

        Parameters
        ----------
        time : float
            The host's time, which is the scale factor in a comoving run.
        gas : Gas
            All of this rank's whole gas.

        Returns
        -------
        Gas
            The same, with `velocity_divergence`, `velocity_curl` and `pressure_gradient`.
        """
        with self._together():
            return self._fronts.source.with_gradients(gas, float(time))

    def refresh(self, time: float, gas: Gas, out: Labels | None = None) -> Labels:
        """Find and track the fronts in all ranks' gas, and renew what `classify` uses.

        Parameters
        ----------
        time : float
            The host's time, which is the scale factor in a comoving run.
        gas : Gas
            All of this rank's gas.
        out : Labels, optional
            Arrays to fill, from `Labels.wanted`. By default, new ones are made.

        Returns
        -------
        Labels
            A row for each particle of `gas`.
        """
        with self._together():
            self._dump.write("refresh", gas, time=time)
            self.ranks.require_same(time, "the time")
            self._fronts.refresh(float(time), gas, out := _room(gas, out))
            return out

    def output_fronts(
        self, number: int, time: float, gas: Gas, out: Labels | None = None
    ) -> Labels:
        """Refresh, measure the fronts, and write output `number` to the run folder.

        Parameters
        ----------
        number : int
            The output's number. One that was written before is replaced, and later ones move aside.
        time : float
            The host's time, which is the scale factor in a comoving run.
        gas : Gas
            All of this rank's gas.
        out : Labels, optional
            Arrays to fill, from `Labels.wanted`. By default, new ones are made.

        Returns
        -------
        Labels
            A row for each particle of `gas`.
        """
        with self._together():
            self._dump.write("output_fronts", gas, number=number, time=time)
            _, output = self._begin(number, time)
            count = self._fronts.refresh(float(time), gas, out := _room(gas, out), output)
            if self.ranks.rank == 0:
                log.info("output %d: %d fronts; %s", number, count, output)
            return out

    def output_halos(self, number: int, time: float, members: Members | Memberships) -> None:
        """Write which haloes the particles are in, and link those to the haloes before them.

        Parameters
        ----------
        number : int
            The output's number. One that was written before is replaced, and later ones move aside.
        time : float
            The host's time, which is the scale factor in a comoving run.
        members : Members
            All of this rank's particles, with group numbers or with positions to find groups from.
        """
        with self._together():
            if isinstance(members, Members):
                self._dump.write("output_halos", members, number=number, time=time)
            writer, output = self._begin(number, time)
            counts = output_halos(
                output, float(time), members, self.box, self.settings, writer, self.ranks
            )
            if self.ranks.rank == 0:
                log.info("output %d: %d haloes, %d with a progenitor; %s", number, *counts, output)

    def refresh_is_due(self, time: float) -> bool:
        """Whether the fronts have moved enough to need a refresh. Ask on full steps.

        Parameters
        ----------
        time : float
            The host's time, which is the scale factor in a comoving run.
        """
        with self._together():
            self.ranks.require_same(time, "the time")
            return self._fronts.refresh_is_due(float(time))

    def save_state(self, folder: AnyPath, time: float) -> None:
        """Store what is known of the fronts, when the host writes its restart files.

        Parameters
        ----------
        folder : path
            It is made, and keeps the last three states.
        time : float
            The host's time, by which `load_state` finds this one.
        """
        with self._together():
            self.ranks.require_same(time, "the time")
            self._fronts.save_state(_named(folder), float(time))

    def load_state(self, folder: AnyPath, time: float) -> None:
        """Go on as the job would have that saved a state, on any number of ranks.

        Parameters
        ----------
        folder, time : path, float
            As they were given to `save_state`.
        """
        with self._together():
            saved = self.ranks.from_first(lambda: find_state(_named(folder), float(time)))
            self._dump.write("load_state", source=saved.path)
            self._fronts.load_state(saved)

    @property
    def shocks(self) -> str | None:
        """Whose shocks this run takes, "gas" or "host"; None until its first gas has decided."""
        return self._fronts.source.name

    @property
    def model_needs(self) -> tuple[str, ...]:
        """The fields of `Gas` from which the model gives Mach numbers; none if it gives none."""
        model = self._fronts.model
        return model.strength.needs if model and model.strength else ()

    @property
    def needs_refresh(self) -> bool:
        """Whether `classify` has met gas on this rank that is far from where the rank's was."""
        return self._fronts.stepper.needs_refresh

    @property
    def _fronts(self) -> FrontStage:
        if self._front_stage is None:
            raise VirgoError("this pipeline was made for haloes alone")
        return self._front_stage

    def _require_open(self) -> None:
        if self._is_closed:
            raise VirgoError("this pipeline has been closed")

    @contextmanager
    def _together(self) -> Iterator[None]:
        self._require_open()  # without a communicator, there is no one to agree with
        with self.ranks.together(), using_threads(self.threads):
            yield

    def _begin(self, number: int, time: float) -> tuple[RunWriter, Stopwatch]:
        if self.writer is None:
            raise VirgoError("there is no run folder to write to; name one at start-up")
        if operator.index(number) < 0:
            raise VirgoError(f"the output number is {number}; it must not be negative")
        self.ranks.require_same((number, time), "the output number and time")
        return self.writer, Stopwatch(int(number))


def _named(folder: AnyPath) -> AnyPath:
    if not folder:
        raise VirgoError("the state's folder has no name")
    return folder


def _room(gas: Gas, out: Labels | None) -> Labels:
    count = np.size(gas.id)
    for name, values in out.columns.items() if out else ():
        if not isinstance(values, np.ndarray) or not values.flags.writeable:
            raise VirgoError(f"out.{name} must be a NumPy array that can be written to")
        if values.shape != ((count, 3) if name == "normal" else (count,)):
            raise VirgoError(f"out.{name} has shape {values.shape}, for {count} particles")
        if count and values.dtype.kind not in ("if" if name == "shock_id" else "f"):
            raise VirgoError(f"out.{name} cannot be stored as {values.dtype}")
    return out or Labels.empty(count)
