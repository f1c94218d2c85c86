"""The trainer's settings: the [train] table of the TOML file. docs/settings.md explains each."""

from dataclasses import dataclass

from virgo_inline.errors import AnyPath, about
from virgo_inline.toml import Checked, fill, read_table, setting

LABELERS = ("surface", "kernel")


@dataclass(frozen=True)
class KernelSettings(Checked):
    """Steps 1 to 3 of the paper."""

    max_mach: float = setting(15.0, low=1)
    clusters: int = setting(1, low=1)
    box_components: int = setting(35, low=1)
    denoise_components: int = setting(2, low=1)
    denoise_landmarks: int = setting(100, low=5, high=5000)
    denoise_dimensions: int = setting(5, low=1)
    landmarks: int = setting(500, low=6, high=5000)
    dimensions: int = setting(6, low=1)
    matern_length: float = setting(4.0, low=1e-3, high=1e3)
    normal_weight: float = setting(0.25, high=1e3)
    neighbours: int = setting(20, low=1, high=1000)
    linking_factor: float = setting(1.0, low=1e-3, high=1e3)
    smallest_class: float = setting(0.02, high=1)


@dataclass(frozen=True)
class SvdklSettings(Checked):
    """Step 4 of the paper, with the values of its section 5.1."""

    hidden_layers: int = setting(1, high=16)
    hidden_size: int = setting(20, low=1, high=4096)
    features: int = setting(10, low=1, high=256)
    grid_size: int = setting(64, low=8, high=1024)
    epochs: int = setting(20, low=1)
    min_steps: int = setting(600)
    batch_size: int = setting(1024, low=2)
    learning_rate: float = setting(0.1, low=1e-6, high=10)
    weight_decay: float = setting(1e-4, high=1)

    @property
    def hidden(self) -> list[int]:
        """The sizes of the hidden layers."""
        return [self.hidden_size] * self.hidden_layers


@dataclass(frozen=True)
class StrengthSettings(Checked):
    """The strength model."""

    particles: int = setting(60_000, low=1000, high=2_000_000)
    steps: int = setting(3000, low=100)


@dataclass(frozen=True)
class TrainSettings(Checked):
    """All that the trainer can be told."""

    labeler: str = setting("surface", among=LABELERS)
    seed: int = setting(0, high=2**32 - 1)
    device: str = setting("cpu")
    subset: int = setting(30_000, low=100, high=200_000)
    reach: float = setting(4.0, high=1000)
    neighbours: int = setting(10, low=1, high=64)
    kernel: KernelSettings = KernelSettings()
    svdkl: SvdklSettings = SvdklSettings()
    strength: StrengthSettings = StrengthSettings()

    @staticmethod
    def read(path: AnyPath | None) -> TrainSettings:
        """The [train] table of a TOML file; None for defaults."""
        if path is None:
            return TrainSettings()
        with about(path):
            return fill(TrainSettings, read_table(path).get("train", {}), "train")
