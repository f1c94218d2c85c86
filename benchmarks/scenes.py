"""Write a synthetic series of shocked-particle snapshots whose fronts are known.

    python benchmarks/scenes.py merger OUT --seed 1 --outputs 8 --scale 1

writes OUT/snap_NNN.hdf5 (Gadget HDF5, kpc/h) and OUT/truth_NNN.hdf5 (ParticleIDs, Label;
-1 is no front; a front keeps its label over time). At scale 1, `merger` has the proportions
of the Virgo paper's ClustHD data: about 600,000 detections, half of them in the cosmic web.
`crossing` has fronts that pass through each other, `box` twelve clusters in a periodic box,
`many` a thousand small fronts in one, and `quiet` clutter alone.
"""

import argparse
from dataclasses import dataclass, field, replace
from pathlib import Path

import h5py
import numpy as np

Rng = np.random.Generator
KINDS = ("merger", "crossing", "box", "many", "quiet")


@dataclass(frozen=True)
class Front:
    """A corrugated, patchy spherical cap that expands by `speed` per output."""

    origin: np.ndarray
    axis: np.ndarray
    radius: float
    speed: float
    opening: float
    mach: float
    first: int = 0
    last: int = 10**6


@dataclass(frozen=True)
class Cluster:
    """Beta-model gas whose smoothing length grows outwards."""

    centre: np.ndarray
    size: float
    core_hsml: float
    fronts: list[Front] = field(default_factory=list)

    def hsml(self, pos: np.ndarray) -> np.ndarray:
        r2 = ((pos - self.centre) ** 2).sum(1) / (500 * self.size) ** 2
        return self.core_hsml * (1 + r2) ** (1 / 3)


def unit(v: np.ndarray) -> np.ndarray:
    return v / np.linalg.norm(v, axis=-1, keepdims=True)


def directions(rng: Rng, n: int) -> np.ndarray:
    return unit(rng.normal(size=(n, 3)))


def waves(seed: list[int], u: np.ndarray, k: float) -> tuple[np.ndarray, np.ndarray]:
    """A smooth unit-variance field on the sphere, and its gradient along the sphere."""
    rng = np.random.default_rng(seed)
    kvec = directions(rng, 12) * k * rng.uniform(0.5, 1.5, (12, 1))
    phase = u @ kvec.T + rng.uniform(0, 2 * np.pi, 12)
    grad = np.cos(phase) @ kvec / 6**0.5
    return np.sin(phase).sum(1) / 6**0.5, grad - u * (grad * u).sum(1, keepdims=True)


def sample_front(
    rng: Rng,
    shape: list[int],
    cluster: Cluster,
    front: Front,
    t: int,
    jitter: float,
    thickness: float,
    sampling: int,
):
    radius = front.radius + front.speed * (t - front.first)
    cap = 1 - np.cos(front.opening)
    per_hsml2 = 22.0 * sampling * thickness / 0.3
    n = int(per_hsml2 * 2 * np.pi * radius**2 * cap / cluster.core_hsml**2)
    e1 = unit(np.cross(front.axis, [0.3, 0.5, 0.81]))
    e2 = np.cross(front.axis, e1)
    mu, phi = 1 - cap * rng.random((n, 1)), rng.uniform(0, 2 * np.pi, (n, 1))
    u = mu * front.axis + np.sqrt(1 - mu**2) * (np.cos(phi) * e1 + np.sin(phi) * e2)
    u = u[rng.random(n) < (cluster.core_hsml / cluster.hsml(front.origin + radius * u)) ** 2]
    rim = np.clip(4 * (u @ front.axis - 1 + cap) / cap, 0.25, 1)
    patches = np.clip(0.9 + 0.55 * waves([*shape, 0], u, 9)[0], 0, 1)
    u = u[rng.random(len(u)) < rim * patches]
    bump, slope = waves([*shape, 1], u, 4)
    pos = front.origin + (radius * (1 + 0.04 * bump))[:, None] * u
    normal, hsml = unit(u - 0.04 * slope), cluster.hsml(pos)
    pos += normal * (thickness * hsml * rng.normal(size=len(u)))[:, None]
    mach = 1 + (front.mach - 1) * np.exp(
        0.25 * waves([*shape, 2], u, 5)[0] + 0.15 * rng.normal(size=len(u))
    )
    return pos, unit(normal + jitter * rng.normal(size=u.shape)), mach, hsml


def sample_clutter(rng: Rng, seeds: np.ndarray, hsml_at, mach_spread: float, sampling: int):
    """Lone false detections, and small patches with a common normal."""
    size = np.where(
        rng.random(len(seeds)) < 0.97, 1, np.minimum(8 / rng.random(len(seeds)) ** 0.6, 150)
    ).astype(int)
    size *= sampling
    normal = np.repeat(directions(rng, len(seeds)), size, axis=0)
    pos, members = np.repeat(seeds, size, axis=0), np.repeat(size, size)
    offset = rng.normal(size=pos.shape) * np.sqrt(members / sampling / 120)[:, None]
    offset += normal * (0.3 * rng.normal(size=len(pos)) - (offset * normal).sum(1))[:, None]
    pos = pos + offset * hsml_at(pos)[:, None]
    mach = 1 + np.repeat(rng.lognormal(-0.7, mach_spread, len(seeds)), size) * rng.lognormal(
        0, 0.15, len(pos)
    )
    return pos, unit(normal + 0.25 * rng.normal(size=pos.shape)), mach, hsml_at(pos)


def make_cluster(rng: Rng, kind: str, centre: np.ndarray, size: float, core_hsml: float) -> Cluster:
    axis = directions(rng, 1)[0]
    side = unit(np.cross(axis, directions(rng, 1)[0]))

    def front(origin, direction, radius, speed, opening, **life) -> Front:
        wobble = rng.uniform(0.9, 1.1, 3)
        return Front(
            centre + size * origin,
            unit(direction + 0.1 * rng.normal(size=3)),
            size * radius * wobble[0],
            size * speed * wobble[1],
            opening * wobble[2],
            rng.uniform(1.8, 4),
            **life,
        )

    fronts = [
        front(-300 * axis, axis, 2300, 130, 1.15),
        front(300 * axis, -axis, 1500, 130, 0.95),
        front(-100 * axis, axis + 0.3 * side, 900, 150, 0.95),
        front(0 * axis, side - 0.5 * axis, 1900, 90, 0.4, last=4),
        front(0 * axis, -side, 550, 160, 0.8, first=3),
    ]
    if kind == "crossing":
        fronts = [
            front(-900 * side, axis + 0.6 * side, 1700, 110, 0.9),
            front(900 * side, axis - 0.6 * side, 1700, 110, 0.9),
            front(900 * axis, -axis, 1900, 120, 0.7),
            front(-2600 * axis, axis, 1100, 120, 0.7),
        ]
    keep = {"quiet": 0, "many": 2, "box": int(rng.integers(1, 4))}.get(kind, len(fronts))
    return Cluster(centre, size, core_hsml, fronts[:keep])


def snapshot(
    kind: str, seed: int, t: int, scale=1.0, jitter=0.15, clutter=1.0, thickness=0.3, sampling=1
):
    """One output: positions, normals, Mach numbers, smoothing lengths, labels, and the box size."""
    layout, rng = np.random.default_rng([seed]), np.random.default_rng([seed, t + 1])
    box, core_hsml = (60000.0 if kind in ("box", "many") else 0.0), 21 / scale**0.5
    if kind == "many":
        cells = np.array(np.unravel_index(layout.choice(512, 500, replace=False), (8, 8, 8))).T
        clusters = [
            make_cluster(layout, kind, cell * box / 8, layout.uniform(0.3, 0.45), 2 * core_hsml)
            for cell in cells
        ]
        clutter *= 0.3
    elif box:
        cells = np.array(
            np.unravel_index([0, *layout.choice(range(1, 64), 11, replace=False)], (4, 4, 4))
        ).T
        sizes = [1.0, *layout.uniform(0.4, 1.0, 11)]
        clusters = [
            make_cluster(layout, kind, c * box / 4, s, 2 * core_hsml * s**0.5)
            for c, s in zip(cells, sizes, strict=True)
        ]
    else:
        clusters = [make_cluster(layout, kind, layout.uniform(-4000, 4000, 3), 1.0, core_hsml)]
    parts, label = [], 0
    for cluster in clusters:
        shift = 25 * t * directions(layout, 1)[0]
        cluster = replace(cluster, centre=cluster.centre + shift)
        for front in cluster.fronts:
            if front.first <= t <= front.last:
                moved = replace(front, origin=front.origin + shift)
                parts.append(
                    (
                        *sample_front(
                            rng, [seed, label], cluster, moved, t, jitter, thickness, sampling
                        ),
                        label,
                    )
                )
            label += 1
        weight = clutter * (21 * cluster.size / cluster.core_hsml) ** 2
        inner = cluster.centre + rng.normal(size=(int(65000 * weight), 3)) * 1100 * cluster.size
        parts.append((*sample_clutter(rng, inner, cluster.hsml, 0.6, sampling), -1))
        n = int(200000 * weight)
        filament = directions(layout, 7)[rng.integers(7, size=n)] * rng.uniform(3000, 19000, (n, 1))
        web = np.where(
            rng.random((n, 1)) < 0.6,
            filament + 1100 * rng.normal(size=(n, 3)),
            6500 * rng.normal(size=(n, 3)),
        )
        parts.append(
            (
                *sample_clutter(
                    rng, cluster.centre + web * cluster.size, cluster.hsml, 1.5, sampling
                ),
                -1,
            )
        )
    pos, normal, mach, hsml = (np.concatenate([p[i] for p in parts]).astype("f4") for i in range(4))
    labels = np.concatenate([np.full(len(p[0]), p[4], "i4") for p in parts])
    order = rng.permutation(len(pos))
    if box:
        pos = np.minimum(pos % np.float32(box), np.nextafter(np.float32(box), np.float32(0)))
    return pos[order], normal[order], mach[order], hsml[order], labels[order], box


def write_series(kind: str, out: Path, seed: int, outputs: int, **options: float) -> None:
    out.mkdir(parents=True, exist_ok=True)
    for t in range(outputs):
        pos, normal, mach, hsml, labels, box = snapshot(kind, seed, t, **options)
        ids = (
            np.arange(len(pos), dtype="u8") + (t + 1) * 2**33
        )  # a front meets new gas at each output
        counts, a = np.array([len(pos), 0, 0, 0, 0, 0], "u4"), 0.8 + 0.005 * t
        with h5py.File(out / f"snap_{t:03d}.hdf5", "w") as f:
            f.create_group("Header").attrs.update(
                NumPart_ThisFile=counts,
                NumPart_Total=counts,
                NumPart_Total_HighWord=0 * counts,
                MassTable=[1e-3, 0, 0, 0, 0, 0],
                Time=a,
                Redshift=1 / a - 1,
                BoxSize=box,
                NumFilesPerSnapshot=1,
                Omega0=0.308,
                OmegaLambda=0.692,
                HubbleParam=0.6781,
            )
            f.create_group("PartType0").update(
                Coordinates=pos,
                ShockNormal=normal,
                MachNumber=mach,
                SmoothingLength=hsml,
                ParticleIDs=ids,
            )
        with h5py.File(out / f"truth_{t:03d}.hdf5", "w") as f:
            f.update(ParticleIDs=ids, Label=labels)


if __name__ == "__main__":
    cli = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    cli.add_argument("kind", choices=KINDS)
    cli.add_argument("out", type=Path)
    cli.add_argument("--seed", type=int, default=1)
    cli.add_argument("--outputs", type=int, default=8)
    cli.add_argument("--scale", type=float, default=1.0, help="multiplies the particle count")
    cli.add_argument(
        "--jitter", type=float, default=0.15, help="noise on each component of a front's normals"
    )
    cli.add_argument("--clutter", type=float, default=1.0, help="multiplies the false detections")
    cli.add_argument(
        "--thickness", type=float, default=0.3, help="a front's Gaussian width in smoothing lengths"
    )
    cli.add_argument(
        "--sampling",
        type=int,
        default=1,
        help="multiplies the particles per kernel; 3 with --thickness 0.8 is like OpenGadget3",
    )
    write_series(**vars(cli.parse_args()))
