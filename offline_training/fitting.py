"""The training loop of the paper's section 5.1, for both networks."""

import math

import numpy as np
import torch

from virgo_inline.errors import VirgoError, last_line
from virgo_inline.models.forward import place

from .examples import Examples
from .networks import PlainNetwork, Svdkl
from .progress import progress
from .settings import TrainSettings

# The prior's term costs as much as the rest of a step, so it is added once in so many steps.
PRIOR_STEPS = 8


def check_device(device: str) -> None:
    """Refuse a device that PyTorch cannot compute on, before any time is spent."""
    try:
        torch.ones(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise VirgoError(f"device {device!r} cannot be used: {last_line(error)[:200]}") from error


def fit[Network: (Svdkl, PlainNetwork)](
    kind: type[Network], name: str, examples: Examples, settings: TrainSettings
) -> Network:
    """Train a network, and return it on the CPU, in evaluation mode."""
    torch.manual_seed(settings.seed)
    features = torch.tensor(examples.features.T, dtype=torch.float32).contiguous()
    model = kind(features, examples.class_count, settings.svdkl).to(settings.device)
    features = features.to(settings.device)
    classes = torch.tensor(examples.classes, device=settings.device)

    options = settings.svdkl
    batches = math.ceil(len(classes) / options.batch_size)
    epochs = max(options.epochs, math.ceil(options.min_steps / batches))
    optimiser = torch.optim.Adam(model.parameter_groups(options), options.learning_rate, fused=True)
    milestones = [epochs // 2, 3 * epochs // 4]
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimiser, milestones, 0.1)
    with progress(name, epochs) as bar:
        for epoch in range(epochs):
            for step, batch in enumerate(
                torch.randperm(len(classes)).tensor_split(batches), epoch * batches
            ):
                optimiser.zero_grad()
                prior_weight = (step % PRIOR_STEPS == 0) * PRIOR_STEPS / len(classes)
                loss = model.loss(features[batch], classes[batch], prior_weight)
                loss.backward()
                optimiser.step()
            if not loss.isfinite():
                raise VirgoError(f"training {name} diverged; lower train.svdkl.learning_rate")
            schedule.step()
            bar.update()
    with torch.no_grad():
        # The range that is scaled onto the grid becomes that of all examples, not the last batch's.
        if isinstance(model, Svdkl):
            model.squeeze(model.network(features))
    return model.cpu().eval()


def predict_classes(
    model: Svdkl | PlainNetwork, region: dict[str, np.ndarray], rows: np.ndarray
) -> np.ndarray:
    """The unexported model's class for each raw row; 0 outside the region."""
    inside, features = place(np, region, rows.T)
    classes = np.zeros(len(rows), np.int64)
    if len(inside):
        batches = torch.tensor(features.T, dtype=torch.float32).split(1024)
        with torch.no_grad():
            classes[inside] = torch.cat([model.predict(batch) for batch in batches]).numpy()
    return classes
