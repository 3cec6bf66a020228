"""MoP-VC's tables."""

from collections import defaultdict
from statistics import fmean

from benchmarks.markdown import print_table
from benchmarks.papers.bench import Bench, Row
from vidcap.corpus.folds import folds
from vidcap.corpus.vocabulary import SPECIALS, Vocabulary
from vidcap.methods.common.method import Request
from vidcap.methods.mopvc.method import MopVcBase, MopVcMethod
from vidcap.methods.mopvc.settings import MopVcSettings
from vidcap.metrics.tokenizer import tokenize
from vidcap.runtime.devices import resolve_device

FULL = Row("mopvc", {})
RANKERS = "regression", "combined", "paper"


def cost(bench: Bench) -> None:
    """The main comparison, with what each model costs."""
    bench.print_scores({"baseline": Row("baseline", {}), "mopvc": FULL}, cost=True)


def ablations(bench: Bench) -> None:
    rows = {
        "mopvc": FULL,
        "no syntax loss": FULL.but(syntax_weight=0),
        "feed-forward experts": FULL.but(experts="feed-forward"),
        "no zero expert": FULL.but(zero_expert=False),
        "no constant expert": FULL.but(constant_expert=False),
        "random pools": FULL.but(random_pools=True),
    }
    bench.print_scores(rows, controls=False)


def design(bench: Bench) -> None:
    rows = {"mopvc": FULL, "no first attention": FULL.but(syntax_attention=False)}
    rows |= {f"{count} pools": FULL.but(pools=count) for count in (2, 4, 5)}
    rows |= {f"fusion by {kind}": FULL.but(fusion=kind) for kind in ("add", "max")}
    rows |= {f"{share:.0%} of the pool hidden": FULL.but(pool_masked=share) for share in (0.2, 0.4)}
    bench.print_scores(rows, controls=False)


def rankers(bench: Bench) -> None:
    bench.print_scores({ranker: FULL.but(ranker=ranker) for ranker in RANKERS})


def pools(bench: Bench) -> None:
    """How many words of a held-out clip's pool its references use. Nothing is trained."""
    hits: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for view in folds(bench.dataset, bench.folds) if bench.folds else [bench.dataset]:
        for ranker in RANKERS:
            settings = MopVcSettings.from_preset(
                bench.preset, bench.settings(FULL.but(ranker=ranker))
            )
            request = Request(view, view.clips, resolve_device(bench.device))
            inputs = MopVcMethod.open_inputs(settings, request)
            base = MopVcBase(settings, Vocabulary(SPECIALS))
            base.learn(inputs)
            for clip in inputs.split(bench.split):
                used = {word for caption in clip.captions for word in tokenize(caption)}
                ranked = base.ranked(inputs.read(clip))
                for name in base.categories:
                    common = base.pool.words(name)[: settings.pool_size]
                    hits[name][ranker].append(len(used.intersection(ranked[name][0])))
                    hits[name]["commonest"].append(len(used.intersection(common)))
    columns = *RANKERS, "commonest"
    rows = [[name, *(f"{fmean(own[key]):.1f}" for key in columns)] for name, own in hits.items()]
    print_table(["Pool", *columns], rows)


TABLES = [cost, ablations, design, rankers, pools]
