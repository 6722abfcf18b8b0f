"""A new product, from a name to sorting, on the real daemon: the console's guide, and one command beside it."""

import json
import subprocess
import sys

from playwright.sync_api import expect

from edge.camera.record import read_record
from edge.console.guide import TILES
from edge.files.pictures import find_pictures, read_picture
from tests.deploy.lines import journal_of
from tests.edge.console.lines import free_port, wait_for_console
from tests.edge.daemon import two_products
from tests.edge.daemon.running import Running, wait_for

NAME = "<b>dark"
SECOND = '[[gate]]\nname = "second"\npin = 5\ndistance_mm = 1700\ntakes = "passes"\nclasses = ["good"]\n'


def test_the_guide_takes_a_new_product_from_nothing_to_sorting(browser, tmp_path, model_path, tiles_folder):
    port = free_port()
    path, env = two_products.write_products(
        tmp_path,
        model_path,
        tiles_folder,
        f"{SECOND}[console]\nport = {port}\n",
        # The dark tiles come at once, and may be of any length until they are measured.
        [("run_up_s = 0", "run_up_s = 0\nlength_tolerance = 0.3")],
    )
    page = browser.new_page(base_url=f"http://127.0.0.1:{port}", viewport={"width": 1280, "height": 900})
    page.on("dialog", lambda dialog: dialog.accept())
    page.set_default_timeout(60_000)

    def see(selector, words):
        expect(page.locator(selector)).to_contain_text(words, timeout=60_000)

    def workstation(*words):
        command = [sys.executable, "-m", "edge", *words, "--config", path]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stdout

    with Running(path, env=env) as daemon:
        wait_for_console(port)
        assert "goes on sorting" in workstation("capture", "light tiles", "mixed", "--tiles", "3")
        assert len(find_pictures(tmp_path / "light tiles/mixed")) == 3
        assert read_record(tmp_path / "light tiles").sensor == "imx477"

        (tmp_path / "only good").touch()
        page.goto("/recipes")
        page.get_by_label("Name of a new product").fill(NAME)
        page.get_by_role("button", name="Set it up").click()
        see("#set-up", f"{NAME} is being set up")
        see("#step-exposure", "Too dark")
        page.get_by_role("button", name="Find it").click()
        see("#step-exposure", "Set to")
        see("#measured", "mm along the belt")
        page.get_by_role("button", name="Use 120 x 120").click()
        expect(page.get_by_label("Along")).to_have_value("120")
        page.get_by_role("button", name="Collect").click()
        see("#collected", f"{TILES} so far")

        assert "is running" in workstation("deploy", "teach", NAME, "--no-maps")
        tiles = [read_picture(file) for file in find_pictures(tmp_path / NAME)]
        assert len(tiles) == TILES and all(150 < tile.mean() < 235 for tile in tiles)
        expect(page.locator("#set-up")).to_have_count(0)
        product = json.loads(daemon.status().product)
        assert (product["size"]["width_mm"], product["lane"]) == (120, [{"gate": "second"}])
        assert read_record(tmp_path / NAME).exposure_us == product["camera"]["exposure_us"] > 200

        page.get_by_label("Classes").fill("good")
        page.locator("#lanes").get_by_role("button", name="Set").click()
        wait_for(
            lambda: any(line.get("gate") == "second" and line["recipe"] == NAME for line in daemon.log())
        )
        daemon.process.terminate()
        assert daemon.process.wait(30) == 0
        assert workstation("replay").count("Changed: 0") == 1
    page.close()
    untaught = [tile for tile in journal_of(daemon.config)[0] if tile.recipe == NAME and not tile.model]
    assert len(untaught) > TILES and "passed" not in {tile.fate for tile in untaught}
