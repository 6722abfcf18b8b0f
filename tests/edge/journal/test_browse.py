import random

from edge.journal import browse
from edge.journal.reader import Stretch, read_journal
from edge.journal.schema import PERIOD_MS
from tests.edge.journal.samples import CRACK, GOOD, NOON_MS, store, tile, tiles_in


def test_pages_and_trends_hold_each_matching_tile_once(tmp_path):
    rng = random.Random(0)
    times = [NOON_MS + rng.randrange(30) * PERIOD_MS + rng.choice([-1, 0, 0, 5000]) for _ in range(400)]
    verdicts = [GOOD] * 8 + [CRACK, None]
    store(tmp_path, [(at_ms, tile(0, rng.choice(verdicts), recipe=rng.choice("ab"))) for at_ms in times])
    stretch = Stretch(NOON_MS + 2 * PERIOD_MS, NOON_MS + 27 * PERIOD_MS)
    inside = [row for row in tiles_in(tmp_path) if stretch.since_ms <= row.at_ms < stretch.until_ms]
    with read_journal(tmp_path) as reader:
        for only in (
            browse.Filter(),
            browse.Filter("reject"),
            browse.Filter(rejected_for="not-inspected"),
            browse.Filter(label="crack", recipe="b"),
        ):
            wanted = [
                row
                for row in inside
                if all(want in ("", getattr(row, name)) for name, want in only._asdict().items())
            ]
            found, before = [], (2**62, 0)
            while page := browse.list_tiles(reader, stretch, only, before, 3):
                found += page
                before = page[-1].at_ms, page[-1].id
            assert found == sorted(wanted, key=lambda row: (-row.at_ms, -row.id)) != []
            steps = browse.trend(reader, [stretch.since_ms, NOON_MS + 9 * PERIOD_MS, stretch.until_ms], only)
            assert sum(step.matching for step in steps) == len(wanted)
