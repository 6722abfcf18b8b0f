import numpy as np

from edge.sim.tiles import draw_tile, on_belt
from edge.vision.framing import Framing
from edge.vision.locate import NO_TILE, locate

RNG = np.random.default_rng(0)
TILE = draw_tile("good", RNG, (200, 200))
FRAME = on_belt(TILE, (280, 280), RNG)


def framing_of(*pictures):
    guesses = [locate(picture) for picture in pictures]
    return Framing.of([p.shape for p in pictures], [None if g.problem else g.tile.shape for g in guesses])


def test_no_picture_of_a_cropped_set_is_trimmed_or_refused_however_it_looks():
    framed = on_belt(TILE[:150, :150], (200, 200), RNG)
    ended = on_belt(TILE[:, :150], (200, 200), RNG, shift_px=(0, -70))
    assert (locate(framed).tile.shape != framed.shape, bool(locate(ended).problem)) == (True, True)
    framing = framing_of(TILE, TILE, TILE, framed, framed, ended)
    for picture in (framed, ended):
        located = locate(picture, framing)
        assert (located.problem, located.tile.shape) == ("", picture.shape)


def test_where_pictures_show_belt_a_plain_one_is_an_empty_belt():
    empty = on_belt(TILE, (280, 280), RNG, shift_px=(900, 0))
    assert locate(empty).problem == ""
    assert locate(empty, framing_of(FRAME, FRAME, FRAME, empty)).problem == NO_TILE


def test_either_kind_of_model_takes_the_other_kind_of_picture():
    cut_out = locate(FRAME).tile
    for framing in (framing_of(cut_out), framing_of(FRAME), framing_of(FRAME, cut_out)):
        assert np.array_equal(locate(FRAME, framing).tile, cut_out)
        assert locate(cut_out, framing).tile is cut_out
