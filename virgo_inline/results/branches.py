"""What follows from haloes' pointers to each other. Only the rows that are asked about are read."""

import numpy as np

from ..tables import table

MAJOR_RATIO = 0.25  # of a major merger, as in SubLink's merger rates


def chain_ends(pointer: np.ndarray) -> np.ndarray:
    """Where each row's chain of pointers ends."""
    end = np.where(pointer < 0, np.arange(len(pointer)), pointer)
    while (end[end] != end).any():
        end = end[end]
    return end


def sizes_of(halos: np.ndarray, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, ...]:
    """The masses of some pairs of haloes, or their particles where either mass is not known."""
    has_mass = (halos["mass"][first] > 0) & (halos["mass"][second] > 0)
    return tuple(
        np.where(has_mass, halos["mass"][rows], np.maximum(halos["particles"][rows], 1))
        for rows in (first, second)
    )


def traced_back(halos: np.ndarray, rows: np.ndarray, output: np.ndarray) -> np.ndarray:
    """Each halo's latest main progenitor that is not after an output, or else its earliest."""
    rows, going = rows.copy(), np.arange(len(rows))
    while len(going):
        earlier = halos["main_progenitor"][rows[going]]
        moves = (earlier >= 0) & (halos["output"][rows[going]] > output[going])
        going = going[moves]
        rows[going] = earlier[moves]
    return rows


def mergers_of(halos: np.ndarray, rules: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """The mergers among some rules. Masses are compared before the minor halo was stripped."""
    links = rules[rules["is_link"] & ~rules["is_main"]]
    main, minor = halos["main_progenitor"][links["later"]], links["earlier"]
    minor_at_peak = halos["peak"][minor]
    main_at_peak = traced_back(halos, main, halos["output"][minor_at_peak])
    sizes = sizes_of(halos, main_at_peak, minor_at_peak)
    ratio = np.minimum(*sizes) / np.maximum(*sizes)
    when = outputs[np.searchsorted(outputs["number"], halos["output"][links["later"]])]
    return table(
        halo=links["later"],
        main=main,
        minor=minor,
        mass_ratio=ratio,
        is_major=ratio >= MAJOR_RATIO,
        main_at_peak=main_at_peak,
        minor_at_peak=minor_at_peak,
        **{name: when[name] for name in clocks(outputs)},
    )


def splits_of(halos: np.ndarray, rules: np.ndarray) -> np.ndarray:
    """The rules by which a halo is mostly made of an earlier one that went on elsewhere."""
    later, place = np.unique(rules["later"], return_inverse=True)
    inherited = np.bincount(place, rules["shared"] * rules["is_main"], len(later))[place]
    apart = halos["descendant"][rules["earlier"]] != rules["later"]
    return rules[apart & (rules["reverse_confidence"] >= 0.5) & (2 * inherited < rules["shared"])]


def clocks(outputs: np.ndarray) -> list[str]:
    """The columns in which a table of outputs has their times."""
    return [name for name in ("time", "redshift", "age_gyr") if name in (outputs.dtype.names or ())]
