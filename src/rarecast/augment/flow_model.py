"""HFlowVAE: a tokenizer, an encoder, two planar flows and a decoder with a head for each column.

Written over a leading axis of independent models: K models, B rows, S coordinates of a Space.
"""

import numpy as np
import torch
from torch.nn import functional

from rarecast.augment.layout import Layout
from rarecast.models.batched import Params, dense_layer, linear

LATENT = 16
HIDDEN = 128
FLOWS = 2
FREE_BITS = 0.02


class FlowModel:
    def __init__(self, layout: Layout, token_width: int, device: str) -> None:
        self._n_numbers, self._token_width = len(layout.numbers), token_width
        # A number or a flag is one coordinate, and a category is one for each of its slots.
        self._n_singles = len(layout.numbers) + len(layout.flagged)
        self._n_categories = len(layout.categories)
        owners = np.arange(self._n_categories).repeat(layout.slots)
        self._category_of_slot = torch.tensor(owners, device=device)
        self._n_coordinates = self._n_singles + len(owners)

    def initial_weights(self, count: int, rng: np.random.Generator) -> dict[str, np.ndarray]:
        width = self._token_width
        layers = {
            "encode1": ((self._n_singles + self._n_categories) * width, HIDDEN),
            "encode2": (HIDDEN, HIDDEN),
            "posterior": (HIDDEN, 2 * LATENT),
            "decode1": (LATENT, HIDDEN),
            "decode2": (HIDDEN, HIDDEN),
            "heads": (HIDDEN, self._n_coordinates),
        }
        weights = {
            "token.weight": rng.normal(0, 1, (count, 1, self._n_coordinates, width)),
            "token.bias": np.zeros((count, 1, self._n_singles, width)),
            "flow.u": rng.normal(0, 0.01, (count, FLOWS, 1, LATENT)),
            "flow.w": rng.normal(0, 0.01, (count, FLOWS, 1, LATENT)),
            "flow.b": np.zeros((count, FLOWS, 1, 1)),
            "loss_scales": np.zeros((count, 2)),
        }
        for name, shape in layers.items():
            weights |= dense_layer(rng, name, count, *shape)
        return weights

    def posterior(self, params: Params, x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The mean and log-variance of the latent point before the flows."""
        scaled = x.unsqueeze(-1) * params["token.weight"]
        singles, slots = scaled[:, :, : self._n_singles], scaled[:, :, self._n_singles :]
        tokens = torch.cat([singles + params["token.bias"], self._by_category(slots)], dim=2)
        hidden = functional.silu(linear(params, "encode1", tokens.flatten(2)))
        hidden = functional.silu(linear(params, "encode2", hidden))
        mean, log_variance = linear(params, "posterior", hidden).chunk(2, dim=-1)
        return mean, log_variance.clamp(-10, 10)

    def decode(self, params: Params, latent: torch.Tensor) -> torch.Tensor:
        """Numbers, then the logits of the flags and slots."""
        hidden = functional.silu(linear(params, "decode1", latent))
        return linear(params, "heads", functional.silu(linear(params, "decode2", hidden)))

    def expected(self, decoded: torch.Tensor) -> torch.Tensor:
        """Decoder output as points of the Space: numbers, then probabilities."""
        numbers, flags, slots = self._parts(decoded)
        shares = slots.clamp(-20, 20).exp()
        shares = shares / self._by_category(shares)[:, :, self._category_of_slot]
        return torch.cat([numbers, flags.sigmoid(), shares], dim=-1)

    def losses(
        self, params: Params, x: torch.Tensor, noise: torch.Tensor, beta: float
    ) -> torch.Tensor:
        """Each row's loss, (K, B)."""
        mean, log_variance = self.posterior(params, x)
        start = mean + (log_variance / 2).exp() * noise
        end, log_determinant = flow(params, start)
        by_dimension = (mean.square() + log_variance.exp() - 1 - log_variance) / 2
        moved = (end.square() - start.square()).sum(-1) / 2 - log_determinant
        divergence = (by_dimension.clamp(min=FREE_BITS).sum(-1) + moved).clamp(LATENT * FREE_BITS)

        numbers, flags, slots = self._parts(self.decode(params, end))
        true_numbers, true_flags, true_slots = self._parts(x)
        slots = slots.clamp(-20, 20)
        discrete = (functional.softplus(flags) - true_flags * flags).sum(-1)
        discrete = discrete + self._by_category(slots.exp()).log().sum(-1)
        discrete = discrete - (true_slots * slots).sum(-1)
        if not self._n_numbers:
            return discrete + beta * divergence
        of_numbers, of_levels = params["loss_scales"].clamp(-5, 5).unsqueeze(1).unbind(-1)
        squared = (numbers - true_numbers).square().sum(-1)
        weighted = (-of_numbers).exp() * squared + (-of_levels).exp() * discrete
        return weighted + of_numbers + of_levels + beta * divergence

    def _parts(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return x.tensor_split([self._n_numbers, self._n_singles], dim=2)

    def _by_category(self, slots: torch.Tensor) -> torch.Tensor:
        if slots.device.type != "cpu":
            # A GPU's index_add sums in any order, so one seed would give different rows.
            return self._summed_by_product(slots)
        sums = slots.new_zeros(*slots.shape[:2], self._n_categories, *slots.shape[3:])
        return sums.index_add(2, self._category_of_slot, slots)

    def _summed_by_product(self, slots: torch.Tensor) -> torch.Tensor:
        categories = torch.arange(self._n_categories, device=slots.device)
        belongs = (self._category_of_slot[:, None] == categories).to(slots.dtype)
        return (slots.movedim(2, -1) @ belongs).movedim(-1, 2)


def flow(params: Params, latent: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The latent points after the planar flows, and the log-determinant of that map."""
    u, w = params["flow.u"], params["flow.w"]
    # Moving u along w until w.u > -1 keeps each flow invertible.
    raw = (w * u).sum(-1, keepdim=True)
    safe = functional.softplus(raw) - 1
    u = u + (safe - raw) * w / w.square().sum(-1, keepdim=True)
    log_determinant = latent.new_zeros(latent.shape[:2])
    for step in zip(*(part.unbind(1) for part in (u, w, params["flow.b"], safe)), strict=True):
        along, normal, offset, product = step
        bend = torch.baddbmm(offset, latent, normal.transpose(1, 2)).tanh()
        latent = latent + along * bend
        log_determinant = log_determinant + (1 + (1 - bend.square()) * product).log()[..., 0]
    return latent, log_determinant
