"""MAMS: send each clip to a captioner of the size that it needs, and mask what does not matter."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import torch
from torch import Tensor, nn

from vidcap.methods.common.captioner import Captioner, Captions, Clips, Dimensions
from vidcap.methods.common.layers import ModuleList
from vidcap.methods.common.loss import Loss, skips_unused
from vidcap.methods.mams import selection

Rule = Literal["count", "reversed", "random", "even", "small", "large"]
MaskKind = Literal["adaptive", "fixed", "none"]
CONTROLS = ("random", "even")  # the rules that ignore the scores


@dataclass(frozen=True)
class Routing:
    small_frames: tuple[int, ...]  # for each module but the large one, ascending
    thresholds: tuple[float, ...]
    rule: Rule = "count"
    mask: MaskKind = "adaptive"
    temperature: float = 1.0
    invert_scores: bool = False
    share_decoder: bool = True
    sparsity_weight: float = 0.5  # these two are the fixed mask's
    binarise_mask: bool = False
    given_scores: bool = False  # log t comes as `extras["significance"]`, and not from attention
    route_on_draws: bool = True  # in training; inference always routes on the expected count
    weigh_frames: bool = False


@dataclass(frozen=True)
class Decision:
    """What MAMS decided for a batch."""

    log_f: Tensor  # (B, T)
    route: Tensor  # (B,): the index of a module; 0 is the smallest
    order: Tensor  # (B, T): a module that reads k frames takes the first k of these
    gates: Tensor | None  # (B, T): their logs are added to the words' attention logits
    kept: Tensor | None  # (B, N): z, the tokens inside the adaptive mask
    mask: Tensor | None  # (B, N, N)


class Mams(nn.Module):
    thresholds: Tensor

    def __init__(self, build: Callable[[], Captioner], size: Dimensions, routing: Routing) -> None:
        super().__init__()
        self.routing = routing
        self.frame_counts = (*routing.small_frames, size.frames)
        self.route_names = selection.route_names(routing.small_frames)
        self.warming_up = False
        self.scorer = None if routing.given_scores else selection.Scorer(size.width, size.heads)
        self.register_buffer("thresholds", torch.tensor(routing.thresholds, dtype=torch.float32))

        captioners = [build() for _ in self.frame_counts]
        for captioner in captioners[:-1] if routing.share_decoder else ():
            # One decoder has to read every encoder, so they start out alike.
            captioner.load_state_dict(captioners[-1].state_dict())
            for part in captioner.decoder_parts:
                setattr(captioner, part, getattr(captioners[-1], part))
        self.captioners = ModuleList[Captioner](captioners)
        if routing.mask == "fixed":
            tokens = size.frames * size.slots
            self.mask_logits = nn.Parameter(torch.zeros(tokens, tokens))

    def significance(self, clips: Clips) -> tuple[Tensor, Tensor]:
        """The significance of tokens, log t (B, N), and of frames, log f (B, T)."""
        if self.scorer is None:
            log_t = clips.extras["significance"]
        else:
            # Gradients through the draws are noisy and many times the captioners' own. They must
            # not reach the tokens, nor decide how far all gradients are clipped.
            log_t = selection.damped(self.scorer(clips.tokens.detach()))
        scores = log_t.flatten(1), selection.frame_significance(log_t)
        if self.routing.invert_scores:
            return selection.invert(scores[0]), selection.invert(scores[1])
        return scores

    def plan(self, clips: Clips) -> Decision:
        """Select frames, choose a module by how many they are, and mask the tokens."""
        routing, (log_t, log_f) = self.routing, self.significance(clips)
        if routing.rule in CONTROLS:
            lottery = clips.extras["lottery"]  # (B, 1 + T): one number routes, the rest rank frames
            route = (lottery[:, 0] * len(self.frame_counts)).long()
            return Decision(
                log_f, route, selection.ranked(lottery[:, 1:]), None, *self._mask(log_t)
            )

        count, order, gates = selection.expected_count(log_f), selection.ranked(log_f), None
        if self.training:
            drawn, soft = selection.draw(log_f, routing.temperature)
            count = drawn.sum(1) if routing.route_on_draws else count
            order = selection.fill(log_f.detach(), drawn)
            gates = selection.straight_through(torch.ones_like(soft), soft)
        order = clips.extras.get("order", order)  # (B, T), from a scorer that has its own
        if routing.weigh_frames:
            gates = (log_f - log_f.amax(1, keepdim=True)).exp()
        return Decision(log_f, self._route(count), order, gates, *self._mask(log_t))

    def _route(self, count: Tensor) -> Tensor:
        """The index of the first module whose threshold is at least the count of frames."""
        route = (count[:, None] > self.thresholds).sum(1)
        largest = len(self.thresholds)
        match self.routing.rule:
            case "reversed":
                return largest - route
            case "small":
                return torch.zeros_like(route)
            case "large":
                return torch.full_like(route, largest)
        return route

    def _mask(self, log_t: Tensor) -> tuple[Tensor | None, Tensor | None]:
        if self.routing.mask == "none":
            return None, None
        if self.routing.mask == "fixed":
            mask = self.mask_logits.sigmoid()
            if self.routing.binarise_mask and not self.training:
                mask = (mask > 0.5).float()
            return None, selection.with_unit_diagonal(mask).expand(len(log_t), -1, -1)
        if self.training:
            z = selection.straight_through(*selection.draw(log_t, self.routing.temperature))
        else:
            z = selection.most_significant(log_t).float()
        return z, selection.pair_mask(z)

    def inputs_of(self, module: int, clips: Clips, plan: Decision) -> Clips:
        """The clips as one module reads them: its frames in time order, their mask and gates."""
        slots = clips.tokens.shape[2]
        gates = None if plan.gates is None else plan.gates.repeat_interleave(slots, dim=1)
        if module == len(self.frame_counts) - 1:
            return replace(clips, mask=plan.mask, gates=gates)
        frames = plan.order[:, : self.frame_counts[module]].sort().values
        clip = torch.arange(len(frames), device=frames.device)[:, None]
        index = (frames[..., None] * slots + torch.arange(slots, device=clip.device)).flatten(1)
        mask = plan.mask
        if mask is not None:
            rows = mask.take_along_dim(index[:, :, None], dim=1)
            mask = rows.take_along_dim(index[:, None, :], dim=2)
        gates = None if gates is None else gates[clip, index]
        tokens = clips.tokens[clip, frames]
        return Clips(tokens, clips.frames[clip, frames], mask, clips.extras, gates)

    def loss(self, clips: Clips, captions: Captions) -> Loss:
        """Each clip's loss under its own module; during the warm-up, the mean over all modules."""
        plan = self.plan(clips)
        everyone = self.warming_up and self.routing.rule not in ("small", "large")
        zero = plan.log_f.new_zeros(())
        loss = Loss(zero, zero)
        for module, captioner in enumerate(self.captioners):
            routed = plan.route == module
            loss.logged[f"route {self.route_names[module]}"] = routed.sum(), zero + len(routed)
            inputs, targets = self.inputs_of(module, clips, plan), captions
            if everyone:
                targets = replace(captions, weights=captions.weights / len(self.captioners))
            elif not skips_unused(routed):
                targets = replace(captions, weights=captions.weights * routed[:, None, None])
            elif routed.any():
                inputs, targets = inputs[routed], captions[routed]
            else:
                continue
            loss += captioner.loss(inputs, targets)
        if self.routing.mask == "fixed":
            mask = self.mask_logits.sigmoid()
            density = (mask.triu(1) + mask.tril(-1)).mean()
            loss.total = loss.total + loss.count * self.routing.sparsity_weight * density
        return loss
