"""Folders of pictures as tools and people lay them out."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from pycocotools import mask as runs

from edge import TilegateError
from edge.vision.located import Located
from tests.training.data.test_dataset import listing, touch
from training.data import extract
from training.data.dataset import find_pass_classes, read_dataset
from training.data.groups import find_groups
from training.data.marks import marks_on

SHAPE, BOX = (60, 80), (20, 10, 40, 30)
CORNERS = [[20, 10], [40, 10], [40, 30], [20, 30]]
MASK = cv2.rectangle(np.zeros(SHAPE, np.uint8), BOX[:2], BOX[2:], 255, -1)
VOC = """<annotation><filename>stale.jpg</filename><size><width>{}</width><height>{}</height></size>{}</annotation>"""
OBJECT = """<object><name>crack</name>
<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>40.0</xmax><ymax>30</ymax></bndbox></object>"""


def photo(seed=0, shape=SHAPE):
    rng = np.random.default_rng(seed)
    return (150 + 60 * cv2.GaussianBlur(rng.normal(size=shape), (0, 0), 3) + rng.normal(0, 3, shape)).astype(
        np.uint8
    )


def write(root, files):
    for name, content in files.items():
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            cv2.imwrite(str(path), content)
        else:
            path.write_text(content if isinstance(content, str) else json.dumps(content))


def coco(**marks):
    return {
        "images": [
            {"id": n, "file_name": f"{name}.jpg", "width": 80, "height": 60} for n, name in enumerate("ab")
        ],
        "categories": [{"id": 7, "name": "crack"}],
        "annotations": [{"image_id": 0, "category_id": 7, "bbox": [20, 10, 20, 20]} | marks],
    }


def labelme(points, kind):
    return {
        "shapes": [{"label": "crack", "points": points, "shape_type": kind}],
        "imageWidth": 80,
        "imageHeight": 60,
    }


PACKED = runs.encode(np.asfortranarray(MASK // 255))
EXPORTS = {
    "coco box": ("train", {"train/_annotations.coco.json": coco(segmentation=[])}),
    "coco outline": (
        "images/val2017",
        {"annotations/instances_val2017.json": coco(segmentation=[np.ravel(CORNERS).tolist()])},
    ),
    "coco runs": (
        ".",
        {"export.json": coco(segmentation={"size": SHAPE, "counts": PACKED["counts"].decode()})},
    ),
    "voc": ("VOC2007/JPEGImages", {"VOC2007/Annotations/a.xml": VOC.format(80, 60, OBJECT)}),
    "voc with no size": (".", {"a.xml": VOC.format(0, 0, OBJECT), "b.xml": VOC.format(0, 0, "")}),
    "labelme box": ("day 1", {"day 1/a.json": labelme([[40, 30], [20, 10]], "rectangle")}),
    "labelme outline": (".", {"a.json": labelme(CORNERS, "polygon"), "b.json": {"shapes": []}}),
    "darknet": (".", {"classes.txt": "crack\n", "a.txt": "0 0.375 0.33334 0.25 0.33333", "b.txt": ""}),
    "masks by kind": ("images", {"masks/crack/a.png": MASK}),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_every_format_gives_the_same_labels_and_the_same_place(tmp_path, export):
    folder, files = EXPORTS[export]
    write(tmp_path, {f"{folder}/a.jpg": photo(), f"{folder}/b.jpg": photo(1)} | files)
    assert listing(tmp_path) == {"a.jpg": "crack", "b.jpg": "good"}
    (marks,) = read_dataset(tmp_path).marks.values()
    x, y, width, height = cv2.boundingRect(marks_on(marks, SHAPE, Located(photo())))
    assert (x, y, x + width - 1, y + height - 1) == pytest.approx(BOX, abs=1)


@pytest.mark.parametrize(
    "mask",
    [
        "crack/a_label.bmp",
        "crack/a_GT.png",
        "crack/mask_a.jpg",
        "crack/a.png",
        "crack/masks/a.png",
        "GT/crack/a.png",
        "labels/a.png",
    ],
)
def test_a_mask_is_found_and_is_no_tile(tmp_path, mask):
    write(tmp_path, {"crack/a.jpg": photo(), "good/a.jpg": photo(1), mask: MASK})
    dataset = read_dataset(tmp_path)
    assert (dataset.labels, list(dataset.marks)) == (["crack", "good"], [str(tmp_path / "crack/a.jpg")])
    assert "1 pictures are masks" in dataset.in_words


def test_where_folders_are_no_classes_the_masks_say_which_tiles_are_bad(tmp_path):
    for item in ("kos01", "kos02"):
        write(
            tmp_path / item,
            {"0.jpg": photo(), "0_label.bmp": MASK, "1.jpg": photo(1), "1_label.bmp": 0 * MASK},
        )
    assert read_dataset(tmp_path).labels == ["defect", "good"] * 2


def test_a_mask_under_any_other_name_stops_training(tmp_path):
    write(tmp_path, {"good/a.jpg": photo(), "good/a-painted.jpg": MASK})
    with pytest.raises(TilegateError, match=r"a-painted\.jpg, are white on black as a mask is"):
        extract.find_framing(read_dataset(tmp_path))


@pytest.mark.parametrize(
    "pattern",
    ["valid/{}/", "Data/Images/{}/", "my set/v2/Training/{}/", "{}/test/images/", "dataset/{}/monday/"],
)
def test_no_split_or_wrapper_is_a_class(tmp_path, pattern):
    touch(tmp_path, *(pattern.format(name) + f"{name}.png" for name in ("Normal", "crack")))
    assert listing(tmp_path) == {"Normal.png": "Normal", "crack.png": "crack"}


def test_a_wrapper_around_grades_is_seen_by_the_grade_that_passes(tmp_path):
    touch(tmp_path, "marble/A/a.png", "marble/B/b.png", "test/c.png")
    dataset = read_dataset(tmp_path, passing=["a"])
    assert (dataset.labels, dataset.unlabelled) == (["A", "B"], 1)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x/good/a.jpg": "", "y/good/a.jpg": "", "y/crack/b.jpg": ""}, "2 products or batches"),
        ({"crack/a.jpg": "", "stain/a.jpg": "", "masks/a.png": ""}, "could belong to"),
        ({"a.jpg": "", "a.json": "{"}, "a.json cannot be read"),
        ({"a.jpg": "", "a.xml": VOC.format(80, 60, "<object><name>x</name></object>")}, "xmin' is missing"),
        ({"a.jpg": "", "a.json": labelme([[900, 9], [990, 20]], "rectangle")}, "outside its picture"),
        ({"a.jpg": "", "coco.json": coco()}, "names b.jpg, and there is no such picture"),
        ({"images/a.jpg": "", "labels/a.txt": ""}, "no data.yaml"),
    ],
)
def test_an_unclear_layout_stops_with_its_cause(tmp_path, files, message):
    write(tmp_path, files)
    with pytest.raises(TilegateError, match=message):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    ("classes", "advice"), [(["crack"], ""), (["chip", "stain"], ""), (["NG", "OK"], "OK")]
)
def test_only_a_folder_that_sounds_good_is_suggested_to_pass(classes, advice):
    with pytest.raises(TilegateError) as error:
        find_pass_classes(classes, [])
    assert str(error.value).partition("--pass ")[2].rstrip(".") == advice
    assert ("--pass" in str(error.value)) == bool(advice)


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_a_set_is_read_at_one_true_depth_even_its_darkest_picture(tmp_path, bits):
    tiles = {"good/a.png": photo(), "good/b.png": photo(1) // 8}
    write(tmp_path, {name: tile.astype(np.uint16) << bits - 8 for name, tile in tiles.items()})
    framing = extract.find_framing(dataset := read_dataset(tmp_path))
    for source, tile in zip(dataset.sources, tiles.values(), strict=True):
        assert np.array_equal(extract.read_tile(source._replace(framing=framing)).picture, tile)


def test_mirrored_turned_and_exported_copies_are_one_tile(tmp_path):
    changes = (np.asarray, np.fliplr, np.flipud, np.rot90, np.transpose, lambda tile: np.rot90(tile, 3))
    for seed in range(12):
        tile = photo(seed, (128, 160))
        write(tmp_path / "good", {f"{seed}-0.jpg": tile, f"{seed}-1.jpg": changes[seed % 6](tile).copy()})
    write(tmp_path / "good", {f"x-_jpg.rf.{seed}f.jpg": photo(seed) for seed in (20, 21)})
    surveys = extract.survey(dataset := read_dataset(tmp_path))
    digests, prints = [each.digest for each in surveys], [each.fingerprint for each in surveys]
    groups = find_groups(dataset, np.ones(26, bool), digests, prints).groups
    assert (
        len({*groups})
        == len(
            {
                (Path(name).name.split("-")[0], group)
                for name, group in zip(dataset.names, groups, strict=True)
            }
        )
        == 13
    )


def test_folders_of_defects_keep_their_classes_where_only_some_are_marked(tmp_path):
    write(
        tmp_path,
        {
            "Crack/a.jpg": "",
            "Crack/a.json": labelme(CORNERS, "Polygon"),
            "stain/b.jpg": "",
            "Crack/c.jpg": "",
        },
    )
    dataset = read_dataset(tmp_path)
    ((mark,),) = dataset.marks.values()
    assert (dataset.labels, dataset.unlabelled) == ([mark.kind, mark.kind, "stain"], 0)
