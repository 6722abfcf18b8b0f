"""From labelled tiles to a bundle: groups, features, selection, network, int8 and threshold."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from edge.errors import TilegateError
from edge.features.catalogue import FEATURES
from edge.model.bundle import Bundle
from edge.model.inspector import Inspector
from edge.model.manifest import Golden, Manifest, Range
from edge.model.normalise import Normaliser
from training import cautions, extract, metrics, study
from training.candidates import Candidates, from_surveys
from training.dataset import Dataset, find_pass_classes
from training.familiar import fit_envelopes
from training.int8 import quantize
from training.network import fit_network
from training.normalise import fit_normalisation
from training.repeats import find_repeats, join_groups
from training.study import Decision, HeldOut, Problem, Rung

STUDY_ROWS = 2000
"""Selection and the estimate use a sample of this size. The final network learns from every row."""
# What the selected features may add to a tile's time, unless the user names a budget.
DEFAULT_MS_A_VALUE = 4.5e-6
DEFAULT_MS_RANGE = (0.3, 3.5)
GOLDEN_SIDE = 384
INT8_AUROC_LOSS = 0.01
INT8_SCORE_ERROR = 0.03


@dataclass(frozen=True)
class Options:
    pass_classes: Sequence[str] = ()
    max_false_rejects: float = 0.05
    budget_ms: float | None = None
    seed: int = 0
    priced: bool = True
    """False selects blind to cost, for comparison."""


@dataclass(frozen=True)
class Trained:
    bundle: Bundle
    studied: Dataset
    """The rows of `problem` and `held_out`."""
    problem: Problem
    rungs: list[Rung]
    decision: Decision
    held_out: HeldOut


def train(dataset: Dataset, options: Options = Options()) -> Trained:
    # One BLAS thread: sums then come out the same on any number of cores, and small ones sooner.
    with threadpool_limits(1):
        return _train(dataset, options)


def _train(dataset: Dataset, options: Options) -> Trained:
    _require_classes(dataset, options)
    sample = _sample(dataset.labels, options.seed)
    studied, problem, notes = _pose(dataset.take(sample), options)
    candidates = problem.candidates
    budget = _budget(candidates, options)
    rungs = study.climb(problem, budget, candidates.charges() if options.priced else None)
    if not rungs:
        raise _nothing_fits(candidates, options)
    decision = study.decide(problem, rungs, np.ones(len(problem.labels), bool), options.max_false_rejects)
    held_out = study.hold_out(problem, rungs, options.max_false_rejects)
    bundle = _build(
        dataset if len(sample) < len(dataset.names) else studied, studied, problem, decision, held_out, notes
    )
    return Trained(bundle, studied, problem, rungs, decision, held_out)


def _require_classes(dataset: Dataset, options: Options) -> list[str]:
    if len(dataset.classes) < 2:
        raise TilegateError(
            f"{dataset.source} has only one class, {dataset.classes[0]}. Add tiles of a second one, such as a defect."
        )
    passing = find_pass_classes(dataset.classes, options.pass_classes)
    if len(passing) == len(dataset.classes):
        raise TilegateError("Every class passes, so nothing would be rejected. Leave one out of --pass.")
    return passing


def _sample(labels: list[str], seed: int) -> np.ndarray:
    """At most `STUDY_ROWS` rows. Only the largest classes are thinned."""
    codes = np.unique(labels, return_inverse=True)[1]
    order = np.random.default_rng(seed).permutation(len(codes))
    place_in_class = np.zeros(len(codes), int)
    for code in np.unique(codes):
        members = order[codes[order] == code]
        place_in_class[members] = np.arange(len(members))
    return np.sort(np.argsort(place_in_class, kind="stable")[:STUDY_ROWS])


def _pose(dataset: Dataset, options: Options) -> tuple[Dataset, Problem, list[str]]:
    """The usable rows, their candidates and groups, and what the user should know about them."""
    surveys: list[extract.Survey] = []
    problems = {}
    if dataset.table is None:
        results = list(extract.survey(dataset.names))
        problems = {name: r for name, r in zip(dataset.names, results, strict=True) if isinstance(r, str)}
        usable = dataset.take([row for row, result in enumerate(results) if not isinstance(result, str)])
        if lost := set(dataset.classes) - set(usable.classes):
            name = dataset.names[dataset.labels.index(min(lost))]
            raise TilegateError(
                f"No picture of {min(lost)} shows one whole tile ({name}: {problems[name]}). Such pictures are "
                "always rejected, so remove the class, or photograph whole tiles."
            )
        dataset, surveys = usable, [result for result in results if not isinstance(result, str)]
        candidates, digests = from_surveys(surveys), [survey.digest for survey in surveys]
        repeats = (
            dataset.groups or find_repeats(np.array([survey.fingerprint for survey in surveys])).tolist()
        )
        groups = join_groups(digests, repeats)
    else:
        candidates, digests = (
            Candidates(dataset.columns, dataset.table),
            [row.tobytes() for row in dataset.table],
        )
        groups = join_groups(dataset.groups or digests)
    classes, passing = dataset.classes, _require_classes(dataset, options)
    labels = np.searchsorted(classes, dataset.labels)
    problem = Problem(candidates, labels, ~np.isin(classes, passing), groups, options.seed)
    notes = [
        *cautions.left_out(problems, dataset.unlabelled),
        *cautions.contradictions(dataset, digests),
        *cautions.too_few_tiles(classes, labels, groups),
        *(cautions.shortcuts(problem, surveys, classes) if surveys else []),
    ]
    return dataset, problem, notes


def _budget(candidates: Candidates, options: Options) -> float:
    if candidates.prices is None:
        if options.budget_ms is not None:
            raise TilegateError("--budget-ms prices picture features, and a table has none. Leave it out.")
        columns = len(candidates.names)
        return max(columns // 3, min(columns, 6))
    allowance = np.clip(DEFAULT_MS_A_VALUE * candidates.pixel_values, *DEFAULT_MS_RANGE)
    return options.budget_ms or candidates.cost(np.zeros(0, int)) + float(allowance)


def _nothing_fits(candidates: Candidates, options: Options) -> TilegateError:
    if options.budget_ms:
        least = candidates.cost(np.zeros(0, int))
        return TilegateError(
            f"No model fits {options.budget_ms:g} ms: finding the tile and the sentinels alone are priced at "
            f"{least:.2f} ms. Raise --budget-ms, or leave it out."
        )
    return TilegateError(
        "No feature tells these classes apart. Check the labels, and that the defects can be seen."
    )


def _build(
    dataset: Dataset,
    studied: Dataset,
    problem: Problem,
    decision: Decision,
    held_out: HeldOut,
    notes: list[str],
) -> Bundle:
    candidates, rung = problem.candidates, decision.choice.rung
    columns = candidates.watched(rung.selected)
    features = tuple(candidates.names[column] for column in columns)
    references = candidates.references(columns, ~problem.bad)
    table = candidates.table(~problem.bad)
    floors = candidates.floors(table, ~problem.bad)[rung.selected]
    if dataset is studied:
        table = table[:, columns]
    elif dataset.table is not None:
        table = dataset.table[:, columns]
    else:
        results = list(extract.measure(dataset.names, features, references))
        dataset = dataset.take([row for row, result in enumerate(results) if not isinstance(result, str)])
        table = np.array([result for result in results if not isinstance(result, str)])
    classes = studied.classes
    labels = np.searchsorted(classes, dataset.labels)
    bad, pictures = problem.failing[labels], dataset.table is None

    normalisation = fit_normalisation(rung.normalisation, table[:, : len(rung.selected)], floors)
    inputs = Normaliser(normalisation)(table[:, : len(rung.selected)])
    # The decay grows with the rows, so that scores stay on the scale that the threshold was set on.
    decay = decision.choice.decay * len(labels) / len(problem.labels)
    network = fit_network(inputs, labels, len(classes), decay, problem.seed)
    passing, everything = fit_envelopes(table, bad, pictures)
    manifest = Manifest(
        kind="pictures" if pictures else "table",
        classes=tuple(classes),
        pass_classes=tuple(name for name, fails in zip(classes, problem.failing, strict=True) if not fails),
        features=features,
        inputs=len(rung.selected),
        references={
            name: (tuple(usual[0].tolist()), tuple(usual[1].tolist())) for name, usual in references.items()
        },
        normalisation=normalisation,
        threshold=decision.threshold,
        usual=Range(*map(tuple, np.quantile(table[~bad].astype(float), [0.05, 0.95], axis=0).tolist())),
        familiar_pass=passing.widened(decision.margin),
        familiar_reject=everything.widened(decision.margin),
        colour=pictures and any(FEATURES[name].colour for name in features),
        camera=dataset.camera,
        priced_ms=round(rung.cost, 4) if pictures else 0.0,
        trained_on=dict(sorted(Counter(dataset.labels).items())),
        seed=problem.seed,
        estimate=study.estimate(problem.labels, problem.bad, problem.groups, held_out),
        cautions=tuple(notes),
    )
    bundle = Bundle(manifest, quantize(network, inputs))
    inspector = Inspector(bundle)
    checked = _sample(dataset.labels, problem.seed)
    scores = np.array([inspector.decide(row).score for row in table[checked]])
    check_int8(bad[checked], problem.scores(network.chances(inputs[checked])), scores)
    golden = checked[np.argsort(scores, kind="stable")[[0, len(scores) // 2, -1]]]
    return _with_golden(bundle, inspector, dataset.take(golden), table[golden])


def check_int8(bad: np.ndarray, float_scores: np.ndarray, int8_scores: np.ndarray) -> None:
    before, after = metrics.auroc(bad, float_scores).value, metrics.auroc(bad, int8_scores).value
    error = np.abs(float_scores - int8_scores).mean()
    if before - after > INT8_AUROC_LOSS or error > INT8_SCORE_ERROR:
        raise TilegateError(
            f"The int8 network lost accuracy (AUROC {before:.3f} to {after:.3f}, scores off by {error:.3f}), so no "
            "model was written. Look for wild values in the data, or try another --seed."
        )


def _with_golden(bundle: Bundle, inspector: Inspector, chosen: Dataset, rows: np.ndarray) -> Bundle:
    if chosen.table is None:
        # A corner of a large tile checks the same code, and keeps loading quick.
        tiles = [extract.read_tile(name)[1][:GOLDEN_SIDE, :GOLDEN_SIDE] for name in chosen.names]
        verdicts = [inspector.judge(tile) for tile in tiles]
        bundle = replace(
            bundle, golden_pictures=tuple(cv2.imencode(".png", tile)[1].tobytes() for tile in tiles)
        )
    else:
        verdicts = [inspector.decide(row) for row in rows]
    golden = tuple(Golden(verdict.features, verdict.score) for verdict in verdicts)
    return replace(bundle, manifest=msgspec.structs.replace(bundle.manifest, golden=golden))
