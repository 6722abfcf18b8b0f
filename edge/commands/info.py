"""`tilegate info`: what a model measures, and how well it did."""

import argparse
import json
from pathlib import Path

import msgspec

from edge.model.manifest import Manifest
from edge.model.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    model = Model(args.model)
    print(json.dumps(facts(model)) if args.json else describe(model))
    return 0


def facts(model: Model) -> dict[str, object]:
    manifest = model.manifest
    plain = (
        "format",
        "kind",
        "classes",
        "pass_classes",
        "threshold",
        "priced_ms",
        "trained_on",
        "seed",
        "camera",
        "synthetic",
        "cautions",
    )
    return {
        "model_id": model.model_id,
        "features": manifest.features[: manifest.inputs],
        "sentinels": manifest.features[manifest.inputs :],
        "shades": msgspec.to_builtins(manifest.shades),
        "kinds": manifest.defect_kinds if manifest.maps else (),
        "maps": list(model.maps),
        "framing": msgspec.to_builtins(manifest.framing or None),
        "normalisation": manifest.normalisation.name,
        **msgspec.structs.asdict(manifest.estimate),
        **{name: getattr(manifest, name) for name in plain},
    }


def describe(model: Model) -> str:
    manifest = model.manifest
    drawn = manifest.synthetic and manifest.estimate.auroc is not None
    counts = ", ".join(f"{count} {name}" for name, count in manifest.trained_on.items())
    lines = [
        f"Model {model.model_id}, trained on {counts}",
        f"Passes: {', '.join(manifest.pass_classes)}",
        f"Selected features ({manifest.inputs}, {manifest.normalisation.name}):",
        *(f"  {model.describe(name)}" for name in manifest.features[: manifest.inputs]),
    ]
    if manifest.maps:
        lines.append(f"Places and measures: {', '.join(manifest.defect_kinds)}")
    if shades := manifest.shades:
        lines.append(f"Shade lots, each within {shades.tolerance:g} {shades.unit}: {', '.join(shades.lots)}")
    if manifest.kind == "pictures":
        lines += [
            f"Also watched, for unfamiliar tiles: {len(manifest.features) - manifest.inputs} sentinel features",
            f"Priced at {manifest.priced_ms:.2f} ms a tile on one PC core",
        ]
    if framing := manifest.framing:
        lines.append(
            f"Its pictures {'show belt around the tile' if framing.belt else 'are cropped to the tile'}"
            + (f", and have {framing.bits} bits in 16-bit files" if framing.bits < 16 else "")
        )
    lines += [
        f"Estimated on held-out tiles{' and synthetic defects' if drawn else ''}:",
        *(f"  {line}" for line in _figures(manifest)),
        *(f"Caution: {caution}" for caution in manifest.cautions),
    ]
    return "\n".join(lines)


def _figures(manifest: Manifest) -> list[str]:
    estimate, lines = manifest.estimate, []
    if estimate.auroc is not None and estimate.auroc_interval:
        lines.append(
            "AUROC {:.3f} (95% interval {:.3f} to {:.3f})".format(estimate.auroc, *estimate.auroc_interval)
        )
    limit = (
        "Every class passes, so only unfamiliar tiles are rejected"
        if manifest.all_pass
        else f"Threshold {manifest.threshold:.3f}"
    )
    if manifest.all_pass or estimate.auroc is not None:
        lines.append(f"Balanced accuracy of the label {estimate.balanced_accuracy:.3f}")
    rates = {
        # Drawn defects say nothing of how many real ones escape.
        "escapes": (None if manifest.synthetic else estimate.escapes, estimate.escapes_interval),
        "false rejects": (estimate.false_rejects, estimate.false_rejects_interval),
    }
    errors = ", ".join(
        f"{name} {rate_in_words(rate, interval)}"
        for name, (rate, interval) in rates.items()
        if rate is not None
    )
    return [*lines, f"{limit}: {errors}"]


def rate_in_words(rate: float, interval: tuple[float, float] | None) -> str:
    return f"{rate:.1%}" + (" ({:.1%} to {:.1%})".format(*interval) if interval else "")
