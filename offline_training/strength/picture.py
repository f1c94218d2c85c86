"""Each source's Mach numbers of the held-out gas against the measured ones, and the errors."""

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from scipy.special import erf

from ..pictures import as_png
from .train import Trained

TITLES = {
    "svdkl": "SV-DKL",
    "svdkl_needs_only": "SV-DKL, needed fields only",
    "finder": "The host's finder",
}
BINS = 50


def strength_picture(trained: Trained) -> bytes:
    """A PNG file. Gas that is given no shock is drawn at Mach 1."""
    shown = [name for name in TITLES if name in trained.given]
    figure = Figure(figsize=(3.9 * (len(shown) + 1), 4.2), dpi=90, layout="constrained")
    *panels, last = figure.subplots(1, len(shown) + 1)
    measured, share = trained.test["mach"], trained.test["heating"] / trained.test["heating"].sum()
    highest = 1.3 * np.quantile(measured.clip(1.5), 0.995, weights=share, method="inverted_cdf")
    edges = np.geomspace(1, highest, BINS + 1)
    for axes, name in zip(panels, shown, strict=True):
        given = trained.given[name].clip(1, highest)
        counts = np.histogram2d(given, measured.clip(1, highest), edges, weights=share)[0]
        mesh = axes.pcolormesh(edges, edges, counts, norm=LogNorm(1e-5, 1e-1))
        axes.plot(edges, edges, color="tab:red", linewidth=0.8, label="equal")
        error = trained.facts["held_out"][name]["error"]
        axes.set(xscale="log", yscale="log", title=f"{TITLES[name]}: error {error:.2f}")
        axes.set(xlabel="Measured Mach number", ylabel="Given Mach number")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set(major_locator=LogLocator(subs=(1, 2, 3, 5)), minor_formatter=NullFormatter())
            axis.set_major_formatter("{x:g}")
        axes.legend(loc="upper left", frameon=False)
    figure.colorbar(mesh, ax=panels, label="Share of the heating")

    both = (measured > 0) & (trained.given["svdkl"] > 0)
    misses = (
        abs(np.log(trained.given["svdkl"][both] / measured[both])) / trained.estimates.error[both]
    )
    if share[both].any():
        last.ecdf(misses, share[both], label="SV-DKL")
    widths = np.linspace(0, 4)
    last.plot(widths, erf(widths / np.sqrt(2)), "k--", linewidth=0.8, label="Gaussian")
    last.set(xlim=(0, 4), xlabel="Error, in its standard deviations", title="Its uncertainty")
    last.set(ylabel="Share of the heating within")
    last.legend(frameon=False)
    return as_png(figure)
