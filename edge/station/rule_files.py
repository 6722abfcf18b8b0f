"""Rules in a file of their own, and whether rules fit a model."""

from os import PathLike
from pathlib import Path

from msgspec.structs import replace

from edge.files.strict_toml import read_toml
from edge.files.tables import spelling_key
from edge.model.manifest import Manifest
from edge.terms.errors import TilegateError
from edge.terms.rules import Rule, Rules


def read_rules(path: str | PathLike[str]) -> Rules:
    if not Path(path).is_file():
        raise TilegateError(f"There are no rules at {path}. Check the path.")
    return read_toml(Path(path), Rules)


def fitted(rules: Rules, manifest: Manifest) -> Rules:
    """With each kind as the model spells it. A rule for a kind that it never names would let that kind slip."""
    if (rules.allow or rules.leave_out) and not manifest.maps:
        raise TilegateError(
            "This model has no learnt map, so it places no defect for a rule to allow. "
            "Train it with marked defects and without --no-maps, or remove the rules."
        )
    kinds = {spelling_key(kind): kind for kind in manifest.defect_kinds} | {"": ""}

    def spelt(rule: Rule) -> Rule:
        if spelling_key(rule.kind) not in kinds:
            raise TilegateError(
                f"A rule is for `{rule.kind}`, which this model never finds. "
                f"Its kinds are: {', '.join(manifest.defect_kinds)}. Correct the rule."
            )
        return replace(rule, kind=kinds[spelling_key(rule.kind)])

    return replace(rules, allow=tuple(map(spelt, rules.allow)))
