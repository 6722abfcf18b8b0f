"""`tilegate evaluate`: how a model does on new labelled tiles."""

import argparse
import json
import sys
from pathlib import Path

import msgspec

from edge.model.model import Model
from training.data.dataset import Dataset, read_dataset
from training.report.destination import check_report_destination


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument(
        "data", type=Path, metavar="DATA", help="labelled tiles, in any form that `train` reads"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="the report (default: MODEL-evaluation.html beside the model)",
    )
    parser.add_argument(
        "--compare",
        type=Path,
        metavar="MODEL",
        help="compare with this model, on the tiles that neither has learnt from",
    )
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    model = Model(args.model)
    report = args.output or args.model.with_name(f"{args.model.stem}-evaluation.html")
    check_report_destination(report, [args.model, args.data, args.compare], of_training=False)
    other = args.compare and Model(args.compare)
    dataset = _read_for(model, args.data)

    # Loaded only now, so that a mistake above is reported at once.
    from training.judging import fairness
    from training.judging.evaluation import evaluate, summary
    from training.report.page import write_report

    everything = evaluate(model, dataset)
    result, caution = fairness.on_new_tiles(model, everything)
    comparison = []
    if other:
        theirs = evaluate(other, _read_for(other, args.data))
        comparison = list(
            fairness.compared((str(args.model), model, everything), (str(args.compare), other, theirs))
        )
    write_report(report, f"{args.model.name} on {args.data.resolve().name}", model, result, caution=caution)
    for error in result.unread:
        print(f"tilegate: {error}", file=sys.stderr)
    if args.json:
        figures = msgspec.structs.asdict(result.estimate)
        figures["training_tiles"] = None if everything.learnt is None else int(everything.learnt.sum())
        figures |= {"caution": caution, "comparison": comparison}
        print(json.dumps({"tiles": len(result.bad), **figures, "report": str(report)}))
    else:
        print(f"{len(result.bad)} tiles: {summary(result)}")
        for label in sorted(set(result.labels)):
            name, rejected = result.classes[label], result.judged.rejected[result.labels == label]
            new = "" if name in model.manifest.classes else "  (not a class of the model, so counted as bad)"
            print(f"  {name}: {rejected.sum()} of {len(rejected)} rejected{new}")
        print(*([f"Caution: {caution}"] if caution else []), *comparison, f"Wrote {report}", sep="\n")
    return 1 if result.unread else 0


def _read_for(model: Model, data: Path) -> Dataset:
    manifest = model.manifest
    return read_dataset(data, manifest.features if manifest.kind == "table" else None, manifest.pass_classes)
