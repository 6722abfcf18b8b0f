"""`tilegate train`: a model and its report, from labelled tiles."""

import argparse
from pathlib import Path

from edge.commands.info import describe
from edge.files.writing import write_atomically
from edge.model.bundle import check_model_destination
from edge.model.model import Model
from training.data.dataset import join_datasets, read_dataset
from training.report.destination import check_report_destination


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=Path,
        nargs="+",
        metavar="DATA",
        help="class folders, marked pictures as a tool exported them, a labels.csv or a table of features",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        required=True,
        metavar="MODEL",
        help="NAME.tilegate; the report is NAME.html",
    )
    parser.add_argument(
        "--pass",
        dest="pass_classes",
        action="append",
        default=[],
        metavar="LABEL",
        help="a class that passes; may be repeated (default: good)",
    )
    parser.add_argument(
        "--max-false-rejects",
        type=_share,
        default=0.05,
        metavar="SHARE",
        help="as 0.02 or 2%% (default: 5%%)",
    )
    parser.add_argument(
        "--budget-ms",
        type=_positive,
        metavar="MS",
        help="the most that a tile may be priced at, on a PC core",
    )
    parser.add_argument(
        "--no-maps",
        dest="maps",
        action="store_false",
        help="learn no maps: training is several times quicker, and misses more",
    )
    parser.add_argument(
        "--compare",
        type=Path,
        metavar="MODEL",
        help="compare with this model, on the tiles that it has not learnt from",
    )
    parser.add_argument(
        "--seed", type=_seed, default=0, help="the same data and seed give the same model (default: 0)"
    )


def run(args: argparse.Namespace) -> int:
    inputs = [*args.data, args.compare]
    check_model_destination(args.output, inputs)
    report = args.output.with_name(args.output.name.removesuffix(".tilegate") + ".html")
    check_report_destination(report, inputs, of_training=True)
    other = args.compare and Model(args.compare)
    dataset = join_datasets(*(parts := [read_dataset(path, passing=args.pass_classes) for path in args.data]))
    if other:
        other.check_kind(dataset.kind, dataset.source)
    print(*(part.in_words for part in parts), sep="\n", flush=True)

    # Loaded only now, so that a mistake above is reported at once.
    from training.judging import budget, comparison, evaluation, fairness, outlook, tolerance
    from training.learning import pipeline
    from training.report.page import write_report

    trained = pipeline.train(
        dataset,
        pipeline.Options(args.pass_classes, args.max_false_rejects, args.budget_ms, args.seed, args.maps),
    )
    model, own = Model(trained.bundle), evaluation.of_training(trained)
    write_atomically(args.output, trained.bundle.pack())
    print(describe(model), flush=True)
    print(*outlook.in_words(model, own), sep="\n")
    methods = comparison.compare_methods(trained)
    both = ", ".join(f"{name} {result.headline:.3f}" for name, result in methods[comparison.SELECTED].items())
    made_up = ", on synthetic tiles too" if trained.problem.made_up else ""
    figure, kept = comparison.headline_name(trained), model.manifest.normalisation.name
    print(f"Normalisations, {figure} out of fold{made_up}: {both}; kept {kept}")
    effects = []
    if dataset.table is None:
        print(budget.advice(trained), flush=True)
        effects = tolerance.try_changes(trained, model)
        print("Tolerance:", *tolerance.in_words(effects), sep="\n  ")
    write_report(report, args.output.name, model, own, trained, methods, effects)
    print(f"Wrote {args.output} and {report}")
    if other:
        same = own.dataset
        if same.table is not None:
            same = read_dataset(dataset.source, other.manifest.features).take(
                dataset.sample(pipeline.STUDY_ROWS, args.seed)
            )
        entries = (
            ("new model, out of fold", model, own),
            (str(args.compare), other, evaluation.evaluate(other, same)),
        )
        print(*fairness.compared(*entries), sep="\n")
    return 0


def _share(text: str) -> float:
    share = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    if not 0 <= share < 1:
        raise argparse.ArgumentTypeError(f"{text} is no share. Write 2% or 0.02.")
    return share


def _positive(text: str) -> float:
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"{text} is not above 0.")
    return float(text)


def _seed(text: str) -> int:
    if not 0 <= int(text) < 2**32:
        raise argparse.ArgumentTypeError(f"{text} is not between 0 and {2**32 - 1}.")
    return int(text)
