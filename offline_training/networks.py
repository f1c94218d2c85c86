"""The paper's SV-DKL model, in GPyTorch, and the plain network that it is compared with."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import gpytorch
import torch
from gpytorch.utils.interpolation import Interpolation
from torch import Tensor, nn

from .settings import SvdklSettings

BOUND = 10.0  # the inducing grid spans -BOUND to BOUND
REFINEMENT = 4  # training interpolates linearly between this many points per grid cell


class Standardise(nn.Module):
    """Zero mean and unit variance, as over the training features."""

    mean: Tensor
    spread: Tensor

    def __init__(self, features: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", features.mean(0))
        self.register_buffer("spread", torch.where(features.std(0) < 1e-3, 1, features.std(0)))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.spread


def fully_connected(features: Tensor, hidden: Sequence[int], outputs: int) -> nn.Sequential:
    """The scaling, then linear layers with ReLU between them."""
    sizes = [features.shape[1], *hidden, outputs]
    layers = [each for pair in pairwise(sizes) for each in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(Standardise(features), *layers[:-1])


class PlainNetwork(nn.Module):
    """The FC-NN of the paper's Table 1."""

    def __init__(self, features: Tensor, classes: int, settings: SvdklSettings) -> None:
        super().__init__()
        self.network = fully_connected(features, settings.hidden, classes)

    def parameter_groups(self, settings: SvdklSettings) -> list[dict[str, Any]]:
        return [{"params": self.parameters(), "weight_decay": settings.weight_decay}]

    def loss(self, features: Tensor, classes: Tensor, prior_weight: float) -> Tensor:
        return nn.functional.cross_entropy(self.network(features), classes)

    def predict(self, features: Tensor) -> Tensor:
        return self.network(features).argmax(1)


class AdditiveProcesses(gpytorch.models.ApproximateGP):
    """One Gaussian process per feature, each with an RBF kernel on its own inducing grid."""

    def __init__(self, count: int, grid_size: int) -> None:
        variational = gpytorch.variational
        distribution = variational.CholeskyVariationalDistribution(
            grid_size, batch_shape=torch.Size([count])
        )
        grid = variational.GridInterpolationVariationalStrategy(
            self, grid_size, [(-BOUND, BOUND)], distribution
        )
        super().__init__(variational.IndependentMultitaskVariationalStrategy(grid, count))
        self.mean = gpytorch.means.ConstantMean()
        self.covariance = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel())
        self.covariance.base_kernel.lengthscale = 0.3 * BOUND

    def forward(self, points: Tensor) -> Any:
        return gpytorch.distributions.MultivariateNormal(self.mean(points), self.covariance(points))


class DeepKernel(nn.Module):
    """Stochastic variational deep kernel learning (Wilson et al. 2016), short of a likelihood."""

    refine: Tensor

    def __init__(self, features: Tensor, hidden: Sequence[int], count: int, grid_size: int) -> None:
        super().__init__()
        self.network = fully_connected(features, hidden, count)
        self.processes = AdditiveProcesses(count, grid_size)
        self.register_buffer("refine", self.interpolation(REFINEMENT * grid_size))
        # Each process starts as a ramp. From GPyTorch's flat start, the network gets no gradient.
        start = self.grid._variational_distribution
        start.initialize_variational_distribution(self.grid.prior_distribution)
        start.variational_mean.data += self.grid.grid[:, 0] / 2
        start.chol_variational_covar.data /= 10
        self.grid.variational_params_initialized.fill_(1)

    @property
    def grid(self) -> Any:
        """GPyTorch's strategy, which holds the inducing grid and the distribution on it."""
        return self.processes.variational_strategy.base_variational_strategy

    def interpolation(self, count: int) -> Tensor:
        """GPyTorch's cubic weights, `(inducing points, count)`, for even steps over the bounds."""
        points = torch.linspace(-BOUND, BOUND, count, device=self.grid.grid.device)
        indices, weights = Interpolation().interpolate(self.grid.grid, points[:, None])
        return weights.new_zeros(count, len(self.grid.grid)).scatter_add(1, indices, weights).T

    def sampled(self, points: Tensor) -> Tensor:
        """A draw of each process at `(n, processes)` points within the bounds, as `(processes, n)`.

        The inducing values are sampled and then interpolated, as Wilson et al. do. That has the
        same expectation as GPyTorch's path through the batch's covariance, for much less work.
        """
        self.grid._clear_cache()
        tables = self.grid.variational_distribution.rsample() @ self.refine
        place = (points.T + BOUND) / (2 * BOUND) * (tables.shape[1] - 1)
        left = place.detach().long().clamp(0, tables.shape[1] - 2)
        return torch.lerp(tables.gather(1, left), tables.gather(1, left + 1), place - left)

    def prior_term(self, weight: float) -> Tensor | float:
        """The weighted divergence of the inducing values from their prior."""
        return weight and weight * self.grid.kl_divergence().sum()

    def process_groups(self, rate: float) -> list[dict[str, Any]]:
        """The processes' parameters, which learn more slowly than a network at that rate."""
        inducing = self.grid._variational_distribution
        slow = [*self.processes.hyperparameters(), inducing.chol_variational_covar]
        return [
            {"params": [inducing.variational_mean], "lr": rate / 10},
            {"params": slow, "lr": rate / 100},
        ]


class Svdkl(DeepKernel):
    """The paper's classifier."""

    def __init__(self, features: Tensor, classes: int, settings: SvdklSettings) -> None:
        super().__init__(features, settings.hidden, settings.features, settings.grid_size)
        self.squeeze = gpytorch.utils.grid.ScaleToBounds(-BOUND, BOUND)
        self.likelihood = gpytorch.likelihoods.SoftmaxLikelihood(settings.features, classes)

    def forward(self, features: Tensor) -> Any:
        """GPyTorch's own distribution of the latent functions."""
        return self.processes(self.squeeze(self.network(features)).T.unsqueeze(-1))

    def predict(self, features: Tensor) -> Tensor:
        """The classes by GPyTorch's own posterior mean, which is what is exported.

        Its likelihood would average ten random draws, and so not even agree with itself.
        """
        return (self(features).mean @ self.likelihood.mixing_weights.T).argmax(1)

    def parameter_groups(self, settings: SvdklSettings) -> list[dict[str, Any]]:
        return [
            {"params": self.network.parameters(), "weight_decay": settings.weight_decay},
            {"params": self.likelihood.parameters()},
            *self.process_groups(settings.learning_rate),
        ]

    def loss(self, features: Tensor, classes: Tensor, prior_weight: float) -> Tensor:
        """The negative evidence lower bound per example."""
        latent = self.sampled(self.squeeze(self.network(features)))
        logits = (self.likelihood.mixing_weights @ latent).T
        return nn.functional.cross_entropy(logits, classes) + self.prior_term(prior_weight)
