"""The folder names that are never a class in a set of pictures, and those that stand for good tiles."""

import re

_SPLIT = re.compile(
    r"(train|training|val|valid|validation|test|testing|dev|eval|fold|split)(set|data|images)?\d*"
)
_WRAPPER = re.compile(r"(jpeg|raw)?(images?|imgs?|pictures|photos|data|datasets?)|default|objtraindata")
_MASKS = re.compile(
    r"(defect)?masks?(images)?|gts?|groundtruths?|labels|annotations?|segmentation(s|class|object)?"
)
_GOOD = re.compile(
    r"(good|ok|okay|normal|pass|passed|free|flawless|defectfree|(no|non|not)(defects?|defective))(tiles?|images|parts)?"
)


def _bare(name: str) -> str:
    return re.sub(r"[-_ .]", "", name.casefold())


def is_split(name: str) -> bool:
    return bool(_SPLIT.fullmatch(_bare(name)))


def holds_masks(name: str) -> bool:
    return bool(
        _MASKS.fullmatch(_bare(name))
        or re.fullmatch(r"(train|val|valid|test)(masks?|gt|labels)", _bare(name))
    )


def is_no_class(name: str) -> bool:
    return is_split(name) or holds_masks(name) or bool(_WRAPPER.fullmatch(_bare(name)))


def sounds_good(name: str) -> bool:
    return bool(_GOOD.fullmatch(_bare(name)))
