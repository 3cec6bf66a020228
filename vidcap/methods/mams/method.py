"""MAMS around any base: the warm-up, the thresholds, and decoding by route."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from vidcap.corpus.dataset import Clip
from vidcap.errors import UsageError
from vidcap.methods.baseline.bases import Base
from vidcap.methods.baseline.method import Baseline, Features
from vidcap.methods.baseline.settings import CaptionerSettings
from vidcap.methods.common.explanations import Selection
from vidcap.methods.common.features import at_most, own_generator
from vidcap.methods.common.method import Decoded, Inputs
from vidcap.methods.mams import routes, selection
from vidcap.methods.mams.model import CONTROLS, Mams, Routing
from vidcap.methods.mams.settings import MamsSettings
from vidcap.methods.mams.teacher import TaughtScorer
from vidcap.methods.mopvc.method import MopVcBase
from vidcap.results import Evaluation
from vidcap.runtime.parallel import batched


class MamsMethod(Baseline):
    settings_type = MamsSettings
    settings: MamsSettings
    scorer: TaughtScorer | None = None

    @classmethod
    def bases(cls) -> dict[str, type[Base]]:
        return super().bases() | {"mopvc": MopVcBase}

    @classmethod
    def base_class(cls, settings: CaptionerSettings) -> type[Base]:
        if settings.base == "finetune":
            raise UsageError(
                "MAMS over fine-tuning is a method of its own: --method mams-finetune."
            )
        return super().base_class(settings)

    @property
    def mams(self) -> Mams:
        return self.model.body

    def begin_step(self, progress: float) -> None:
        self.mams.warming_up = progress < self.settings.route_warmup

    def end_epoch(self, inputs: Inputs) -> None:
        if self.settings.scorer == "attention":  # the other scorers do not change in training
            self._set_thresholds(inputs)

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self.scorer:
            self.scorer.save(folder)

    def decode(self, inputs: Sequence[Features]) -> list[Decoded]:
        """Each clip goes through its own module only, on the frames gathered for it."""
        clips = self._project(inputs)
        plan = self.mams.plan(clips)
        decoded = {}
        for module in plan.route.unique().tolist():
            rows = (plan.route == module).nonzero()[:, 0]
            routed = self.mams.inputs_of(module, clips, plan)[rows]
            found = self._search(self.mams.captioners[module], routed, [inputs[i] for i in rows])
            for row, words, frames in zip(
                rows.tolist(), found, routed.frames.tolist(), strict=True
            ):
                details = {"route": self.mams.route_names[module], "frames": frames}
                decoded[row] = Decoded(self._text(words), details)
        return [decoded[row] for row in range(len(inputs))]

    def measure(self, clips: Sequence[Clip], decoded: Sequence[Decoded]) -> Evaluation:
        return routes.route_shares(self.mams.route_names, decoded)

    def explain(self, features: Features) -> Sequence[object]:
        clip = self._project([features])
        plan = self.mams.plan(clip)
        module = int(plan.route)
        captioner, routed = self.mams.captioners[module], self.mams.inputs_of(module, clip, plan)
        kept = None if plan.kept is None else plan.kept.view(len(features), -1).bool().cpu().numpy()
        selection = Selection(
            plan.log_f[0].exp().cpu().numpy(),
            routed.frames[0].tolist(),
            kept,
            self.mams.route_names[module],
        )
        words = self._search(captioner, routed, [features])[0]
        return [selection, *self.base.explain(captioner, routed, words)]

    def _body(self) -> Mams:
        settings = self.settings
        small = routes.small_modules(settings.small_frames, self.size.frames)
        routing = Routing(
            small,
            settings.thresholds if isinstance(settings.thresholds, tuple) else small,
            settings.route,
            settings.mask,
            settings.temperature,
            settings.invert_scores,
            settings.share_decoder,
            settings.sparsity_weight,
            settings.binarise_mask,
            given_scores=settings.scorer != "attention",
            route_on_draws=settings.route_on == "draws",
            weigh_frames=settings.weigh_frames,
        )
        return Mams(lambda: self.base.build(self.size), self.size, routing)

    def _learn(self, inputs: Inputs) -> None:
        super()._learn(inputs)
        if self.settings.scorer == "taught":
            self.scorer = TaughtScorer.fit(inputs)
        if self.settings.scorer != "attention":
            self._set_thresholds(inputs)

    def _restore(self, folder: Path) -> None:
        super()._restore(folder)
        if self.settings.scorer == "taught":
            self.scorer = TaughtScorer.load(folder)

    @torch.no_grad()
    def _set_thresholds(self, inputs: Inputs) -> None:
        """Share the training clips equally among the modules."""
        if self.settings.thresholds != "median":
            return
        counts, clips = [], at_most(routes.CLIPS_FOR_THRESHOLDS, inputs.split("train"))
        for batch in batched(clips, self.decode_batch_size):
            log_f = self.mams.significance(self._project([*map(inputs.read, batch)]))[1]
            counts.append(selection.expected_count(log_f))
        modules = len(self.mams.captioners)
        self.mams.thresholds.copy_(selection.equal_thresholds(torch.cat(counts), modules))

    def _visual(
        self, features: Features, clip_id: str | None, random: np.random.Generator | None
    ) -> dict[str, np.ndarray]:
        visual, settings = super()._visual(features, clip_id, random), self.settings
        random = random or own_generator(features)
        if settings.route in CONTROLS:
            small = self.mams.routing.small_frames
            visual["lottery"] = routes.lottery(settings.route, len(features), small, random)
        if self.scorer:
            # A frame's tokens share its significance by their norms, as in the paper.
            norms = np.linalg.norm(visual["features"].astype(np.float32), axis=-1) + 1e-6
            within = np.log(norms / norms.sum(1, keepdims=True))
            log_f = self.scorer(features)
            visual["significance"] = log_f[:, None] + within
            if settings.cover and not settings.invert_scores:
                visual["order"] = self.scorer.covering_order(features, log_f)
        elif settings.scorer == "random":
            scores = 1 + random.random(visual["features"].shape[:2], np.float32)
            visual["significance"] = np.log(scores / scores.sum())
        return visual
