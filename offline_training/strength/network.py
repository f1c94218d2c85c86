"""The strength model's SV-DKL in GPyTorch: training it, and reducing it to plain arrays."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from virgo_inline.errors import VirgoError
from virgo_inline.models.strength_pass import Network
from virgo_inline.shocks.thresholds import MEASURING_ERROR

from ..fitting import PRIOR_STEPS
from ..networks import BOUND, DeepKernel
from ..progress import progress

HIDDEN, PROCESSES, GRID_SIZE = (32, 16), 6, 32  # small, since it runs at every step
TABLE_ENTRIES = 2048
BATCH, LEARNING_RATE, WEIGHT_DECAY = 512, 0.02, 1e-3
JOINT_SHARE = 0.1  # of the steps: the network first learns alone, which is five times as fast
BLUR = 0.1  # of each feature's spread: noise that keeps the network smooth beyond its examples
LEAST_SCATTER = 0.07  # in ln(Mach): laminar gas would else let the variance fall without end
STATE_WEIGHT = 5.0  # of the squared errors in the upstream state, against the likelihood's
LOGIT, MACH, SCATTER, SOUND_SPEED, DENSITY = range(5)  # the outputs; all but the first are logs


class StrengthSvdkl(DeepKernel):
    """A Bernoulli likelihood for the shock, and for ln(Mach) a Gaussian one of learnt variance."""

    def __init__(self, features: Tensor) -> None:
        super().__init__(features, HIDDEN, PROCESSES, GRID_SIZE)
        self.mixing = nn.Linear(PROCESSES, 5)
        self.mixing.bias.data[SCATTER] = -3

    def points(self, features: Tensor) -> Tensor:
        """Where each particle lies for each process."""
        return self.network(features).clamp(-BOUND, BOUND)

    def outputs(self, features: Tensor, is_joint: bool) -> Tensor:
        """`(n, 5)`: a draw; or without the processes, the ramps that they start as."""
        points = self.points(features)
        return self.mixing(self.sampled(points).T if is_joint else points / 2)

    def settle_covariance(self, features: Tensor, weight: Tensor) -> None:
        """Set the inducing values' covariance to the bound's optimum, which has a closed form.

        Gradient steps would take long to bring it back to the prior's where there are no examples.
        """
        precision = weight / _variance(self.outputs(features, True))
        entries = self.refine.shape[1]
        place = ((self.points(features).T + BOUND) / (2 * BOUND) * (entries - 1)).round().long()
        terms = self.mixing.weight[MACH, :, None] ** 2 * precision
        binned = terms.new_zeros(PROCESSES, entries).scatter_add(1, place, terms).double()
        refine, prior = (
            self.refine.double(),
            self.grid.prior_distribution.covariance_matrix.double(),
        )
        covariance = (prior.inverse() + (refine * binned[:, None]) @ refine.T).inverse()
        factor = torch.linalg.cholesky((covariance + covariance.mT) / 2)
        self.grid._variational_distribution.chol_variational_covar.copy_(factor)
        self.grid._clear_cache()


def _variance(outputs: Tensor) -> Tensor:
    return outputs[:, SCATTER].clamp(max=5).exp() + LEAST_SCATTER**2


def _loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """`targets` are whether each is in a shock, and the logarithms of its three values."""
    is_shocked, variance = targets[:, 0], _variance(outputs)
    misses = (outputs[:, [MACH, SOUND_SPEED, DENSITY]] - targets[:, 1:]).square()
    terms = (misses[:, 0] / variance + variance.log()) / 2 + STATE_WEIGHT * misses[:, 1:].sum(1)
    found = nn.functional.binary_cross_entropy_with_logits(outputs[:, LOGIT], is_shocked)
    return found + (is_shocked * terms).mean()


def fit_strength(
    features: np.ndarray, targets: np.ndarray, weight: np.ndarray, steps: int, device: str
) -> StrengthSvdkl:
    """Train on `(n, features)` rows, drawn by `weight`. Returns it on the CPU."""
    rows, answers, chance = (torch.tensor(each).float() for each in (features, targets, weight))
    batches = torch.multinomial(chance, steps * BATCH, True).view(steps, BATCH).to(device)
    model = StrengthSvdkl(rows).to(device)
    rows, answers, chance = rows.to(device), answers.to(device), chance.to(device)
    blur = BLUR * rows.std(0)
    groups: list[dict[str, Any]] = [
        {"params": model.network.parameters(), "weight_decay": WEIGHT_DECAY},
        {"params": model.mixing.parameters()},
    ]
    optimiser = torch.optim.Adam(
        groups + model.process_groups(10 * LEARNING_RATE), LEARNING_RATE, fused=True
    )
    rates = [group["lr"] for group in optimiser.param_groups]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rates, total_steps=steps)
    with progress("strength", steps) as bar:
        for step, batch in enumerate(batches):
            is_joint = step >= (1 - JOINT_SHARE) * steps
            prior_weight = is_joint * (step % PRIOR_STEPS == 0) * PRIOR_STEPS / len(rows)
            blurred = torch.addcmul(rows[batch], blur, torch.randn(BATCH, len(blur), device=device))
            loss = _loss(model.outputs(blurred, is_joint), answers[batch])
            optimiser.zero_grad()
            (loss + model.prior_term(prior_weight)).backward()
            optimiser.step()
            schedule.step()
            bar.update()
    if not loss.isfinite():
        raise VirgoError("training the strength model diverged; try another --seed")
    with torch.no_grad():
        model.settle_covariance(rows, answers[:, 0] * chance / chance.mean())
    return model.cpu().eval()


def freeze_strength(model: StrengthSvdkl) -> Network:
    """The posterior as layers and tables."""
    with torch.no_grad():
        linear = [each for each in (*model.network, model.mixing) if isinstance(each, nn.Linear)]
        first, second, third, mixing = (
            torch.column_stack([each.bias, each.weight]) for each in linear
        )
        scaling: Any = model.network[0]
        first[:, 1:] /= scaling.spread
        first[:, 0] -= first[:, 1:] @ scaling.mean
        third[:, 0] += BOUND
        third *= (TABLE_ENTRIES - 1) / (2 * BOUND)
        third[:, 0] += 0.5  # the fraction is then dropped

        inducing, interpolation = (
            model.grid.variational_distribution,
            model.interpolation(TABLE_ENTRIES),
        )
        variances = ((inducing.covariance_matrix @ interpolation) * interpolation).sum(1)
        tables = torch.cat([inducing.mean @ interpolation, variances])
        mixing = torch.block_diag(mixing, mixing[None, MACH, 1:] ** 2)
        mixing[-1, 0] = LEAST_SCATTER**2 + MEASURING_ERROR**2
        return Network(
            *(each.contiguous().numpy() for each in (first, second, third, tables, mixing))
        )
