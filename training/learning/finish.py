"""Trains the chosen model on every row, quantizes it, checks it and packs the bundle."""

from collections import Counter
from dataclasses import replace
from itertools import compress

import cv2
import msgspec
import numpy as np

from edge.features.catalogue import FEATURES
from edge.model.bundle import Bundle
from edge.model.manifest import FORMAT, Estimate, Golden, Manifest, Range
from edge.model.model import Model
from edge.model.normalise import Normaliser
from edge.terms.errors import TilegateError
from training.data import extract, seen_tiles
from training.data.dataset import Dataset
from training.data.folders import as_text
from training.learning import metrics
from training.learning.design import Design
from training.learning.familiar import fit_envelopes, margins_for
from training.learning.int8 import quantize
from training.learning.marking import chosen_maps
from training.learning.network import averaged, class_weights, fit_network
from training.learning.normalise import fit_normalisation
from training.learning.preparation import Prepared

GOLDEN_SIDE = 384
INT8_ROWS = 5000
INT8_AUROC_LOSS = 0.01
INT8_SCORE_ERROR, INT8_SAME = 0.03, 0.003


def finish(prepared: Prepared, design: Design, estimate: Estimate, rest: Dataset, budget: float) -> Bundle:
    """`rest` has the rows that were not studied, where the data set is large."""
    dataset, problem = prepared.dataset, prepared.problem
    candidates, selected = problem.candidates, design.selected
    columns, inputs = candidates.watched(selected), len(selected)
    features = tuple(candidates.names[column] for column in columns)
    references = candidates.references(columns, ~problem.bad)
    table, floors = problem.whole.table[:, columns], problem.whole.floors[selected]
    learnt, maps = chosen_maps(prepared, features, budget - candidates.cost(selected))
    digests = list(prepared.digests)
    if rest.table is not None:
        dataset, table = dataset.with_rows(rest), np.r_[table, rest.table[:, columns]]
    elif rest.names:
        # The shipped maps never saw these.
        rest = replace(rest, framing=dataset.framing)
        rest, rows, _ = extract.usable(rest, extract.measure(rest, features, references, maps))
        dataset, table = dataset.with_rows(rest), np.array([*table, *rows])
        digests += extract.usable(rest, extract.digests(rest))[1]
    classes = prepared.dataset.classes
    labels = np.searchsorted(classes, dataset.labels)
    bad, pictures = problem.failing[labels], dataset.table is None

    normalisation = fit_normalisation(design.members[0].rung.normalisation, table[:, :inputs], floors)
    normalised = Normaliser(normalisation)(table[:, :inputs])
    # Each class weighs what it did in a fold's training part, so that scores stay on the scale of the threshold.
    totals = np.bincount(problem.labels, class_weights(problem.labels)) * (1 - 1 / len(problem.folds))
    weights = (totals / np.bincount(labels))[labels]
    members = []
    for rung, decay, *_ in design.members:
        own = np.searchsorted(selected, rung.selected)
        members.append(
            (own, fit_network(normalised[:, own], labels, len(classes), decay, problem.seed, weights))
        )
    network = averaged(members, normalised)
    undisturbed = np.array([not source.edit.disturbs for source in dataset.sources])
    passing, all_tiles = fit_envelopes(table, bad, undisturbed, pictures)
    photographed = Counter(compress(dataset.labels, dataset.photos))
    margins = margins_for(features, design.margin, pictures)
    usual = table[~bad & undisturbed]
    manifest = Manifest(
        format=FORMAT,
        kind=dataset.kind,
        classes=tuple(classes),
        pass_classes=tuple(name for name, fails in zip(classes, problem.failing, strict=True) if not fails),
        features=features,
        inputs=inputs,
        references={name: np.round(usual.astype(float), 9).tolist() for name, usual in references.items()},
        maps=learnt or msgspec.UNSET,
        framing=dataset.framing or msgspec.UNSET,
        learnt_from=seen_tiles.pack(digests) if pictures else seen_tiles.of_rows(table),
        normalisation=normalisation,
        threshold=design.threshold,
        usual=Range(*map(tuple, np.quantile(usual.astype(float), [0.05, 0.95], axis=0).tolist())),
        familiar_pass=passing.widened(margins),
        # Drawn defects are no experience of what real ones look like.
        familiar_reject=(passing if dataset.has_drawn_defects else all_tiles).widened(margins),
        colour=pictures and any(FEATURES[name].colour for name in features),
        camera=dataset.camera,
        priced_ms=round(candidates.cost(selected), 4) if pictures else 0.0,
        trained_on=dict(sorted(photographed.items())),
        synthetic=dataset.has_drawn_defects,
        seed=problem.seed,
        estimate=estimate,
        cautions=tuple(map(as_text, prepared.cautions)),
    )
    bundle = Bundle(manifest, quantize(network, normalised), maps=maps)
    model = Model(bundle)
    checked = dataset.sample(INT8_ROWS, problem.seed)
    scores = np.array([model.decide(row).score for row in table[checked]])
    float_chances = network.chances(normalised[checked])
    if problem.all_pass:
        # Every score is 0, so each grade's chance is held to the same limits.
        chances = np.array([model.chances(row) for row in table[checked]])
        for label in range(len(classes)):
            check_int8(labels[checked] == label, float_chances[:, label], chances[:, label])
    else:
        check_int8(bad[checked], problem.scores(float_chances), scores)
    golden = checked[np.argsort(scores, kind="stable")[[0, len(scores) // 2, -1]]]
    return _with_golden(bundle, model, dataset.take(golden), table[golden])


def check_int8(bad: np.ndarray, float_scores: np.ndarray, int8_scores: np.ndarray) -> None:
    before, after = metrics.auroc(bad, float_scores).value, metrics.auroc(bad, int8_scores).value
    error = np.abs(float_scores - int8_scores).mean()
    # Scores that agree so closely can differ in order only where the float network had nothing to say.
    if (before - after > INT8_AUROC_LOSS and error > INT8_SAME) or error > INT8_SCORE_ERROR:
        raise TilegateError(
            f"The int8 network lost accuracy (AUROC {before:.3f} to {after:.3f}, scores off by {error:.3f}), so no "
            "model was written. Look for wild values in the data, or try another --seed."
        )


def _with_golden(bundle: Bundle, model: Model, chosen: Dataset, rows: np.ndarray) -> Bundle:
    if chosen.table is None:
        # A corner of a large tile checks the same code, and keeps loading quick.
        tiles = [
            extract.read_tile(source).located.tile[:GOLDEN_SIDE, :GOLDEN_SIDE] for source in chosen.sources
        ]
        verdicts = [model.judge(tile) for tile in tiles]
        bundle = replace(
            bundle, golden_pictures=tuple(cv2.imencode(".png", tile)[1].tobytes() for tile in tiles)
        )
    else:
        verdicts = [model.decide(row) for row in rows]
    all_pass = bundle.manifest.all_pass
    golden = tuple(
        Golden(verdict.features, verdict.score, tuple(model.chances(verdict.features)) if all_pass else ())
        for verdict in verdicts
    )
    return replace(bundle, manifest=msgspec.structs.replace(bundle.manifest, golden=golden))
