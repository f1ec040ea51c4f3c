"""The page in a real Chromium. Where order matters, a test holds the reply or the agent, and never times them."""

import re
import shutil

import pytest
from web_helpers import HELD, MARKUP, MARKUP_SGF, TIMEOUT, TREE_SGF, HeldAgent, serving, web_app

from go_rl.agents import neural
from go_rl.agents.review import Mistake
from go_rl.frontends.web import analysis
from go_rl.frontends.web.sessions import SessionStore
from go_rl.games import Move
from go_rl.records.sgf import read_sgf

sync_api = pytest.importorskip("playwright.sync_api")  # The quick tests run without it.
expect, sync_playwright = sync_api.expect, sync_api.sync_playwright

CHROMIUM = shutil.which("chromium")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")]
expect.set_options(timeout=1000 * TIMEOUT)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def visit(browser, checkpoint):
    """Opens a tab on 5x5 Go against the held agent. No script may fail, and nothing may come from elsewhere."""
    agents, faults, contexts = [HELD, "alphabeta", "minimax", f"puct:checkpoint={checkpoint},visits=30"], [], []

    def open_tab(network=False, **device):
        address = network_address if network else plain_address
        contexts.append(context := browser.new_context(**{"viewport": {"width": 900, "height": 600}, **device}))
        context.set_default_timeout(1000 * TIMEOUT)
        context.on("weberror", lambda error: faults.append(error.error))
        context.on("request", lambda request: address in request.url or faults.append(request.url))
        (page := context.new_page()).goto(address)
        says(page, "Black to play")
        return page

    with (
        web_app(agents, "go:size=5,rules=chinese") as with_network,
        web_app(agents[:-1], "go:size=5,rules=chinese") as plain,
        serving(with_network) as network_address,
        serving(plain) as plain_address,
    ):
        yield open_tab
        HeldAgent.moves_allowed.release(100)
        for context in contexts:
            context.close()
    assert faults == []


def says(page, text):
    expect(page.get_by_role("status")).to_contain_text(text)


def point(page, vertex):
    return page.get_by_role("gridcell", name=f"{vertex},")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def shows_stones(page, count):
    expect(page.locator("#stones use")).to_have_count(count)


def start(page, first, second, kind="go", **numbers):
    press(page, "New game")
    if page.locator("#discard").is_visible():
        press(page, "Discard")
    page.check(f"[name=kind][value={kind}]")
    for name, number in numbers.items():
        page.fill(f"[name={name}]", str(number))
    page.select_option("[name=first]", first)
    page.select_option("[name=second]", second)
    press(page, "Start")
    expect(page.get_by_role("dialog")).to_be_hidden()


def play(page, moves):
    """Each when a person may move."""
    for vertex in moves.split():
        if vertex == "pass":
            press(page, "Pass")
        else:
            point(page, vertex).and_(page.locator(".playable")).click()


def test_two_people_play_a_whole_game_by_mouse_and_keys(visit):
    page = visit()
    start(page, "human", "human", goSize=3, komi=0.5)
    play(page, "A2 A1")
    says(page, "White played A1")
    page.keyboard.press("Tab")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.get_by_role("group", name="Black")).to_contain_text("1 capture")
    point(page, "A1").click()
    expect(page.locator("#notice")).to_contain_text("suicide")
    play(page, "pass pass")
    says(page, "Counting: Black leads by 8.5")
    point(page, "A2").click()
    expect(point(page, "B1")).to_have_accessible_name("B1, Black, dead")
    press(page, "Play on")
    says(page, "Black played B1")
    expect(page.locator("#pass")).to_be_focused()
    play(page, "pass pass")
    expect(page.locator("#accept")).to_be_focused()
    says(page, "Faded stones are dead")  # The mark is kept.
    point(page, "A2").click()
    press(page, "Accept")
    says(page, re.compile("^Black wins by 8.5 points"))
    expect(page.locator("#marks .owned-0")).to_have_count(7)
    with page.expect_download() as download:
        press(page, "Save SGF")
    assert read_sgf(download.value.path().read_bytes()).moves[:, 1].tolist() == [3, 0, 1, 9, 9]


def test_a_person_plays_a_machine_by_touch(visit):
    page = visit(viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True)
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    start(page, "human", "alphabeta", "tictactoe")
    for turn in range(5):
        expect(page.locator("#move-number")).to_have_text(f"Move {2 * turn}")
        if "wins" in page.get_by_role("status").inner_text():
            break
        page.locator(".playable").first.tap()
    says(page, re.compile("O wins|A draw"))


def test_two_machines_play_a_whole_game(visit):
    page = visit()
    start(page, "alphabeta", "alphabeta", "tictactoe")
    says(page, "A draw")
    shows_stones(page, 9)


def test_the_stone_appears_before_the_server_answers(visit):
    page, held = visit(), []
    page.route("**/move", lambda route: held.append(route))
    play(page, "C3")
    while not held:
        page.wait_for_timeout(20)
    expect(point(page, "C3")).to_have_accessible_name("C3, Black")
    point(page, "A1").click()  # A second click, before the answer, is no second move.
    shows_stones(page, 1)
    says(page, "Black to play")
    (route,) = held
    route.fulfill(status=400, json={"error": "refused"})
    shows_stones(page, 0)


def test_the_page_is_usable_while_the_machine_thinks(visit):
    page = visit()
    play(page, "C3")
    HeldAgent.wait_until_thinking()
    says(page, "White is thinking")
    point(page, "A1").click()
    expect(page.locator("#notice")).to_contain_text("machine")
    press(page, "Previous move")
    shows_stones(page, 0)
    press(page, "Last position")
    press(page, "Undo")
    play(page, "B2")
    says(page, "Black played B2")
    with page.expect_response("**/machine-move") as stale:
        HeldAgent.moves_allowed.release()
    assert stale.value.status == 409

    HeldAgent.wait_until_thinking()
    shows_stones(page, 1)
    start(page, "human", "human")
    play(page, "D4")
    with page.expect_response("**/machine-move"):
        HeldAgent.moves_allowed.release()
    play(page, "A1")
    says(page, "White played A1")
    shows_stones(page, 2)


def test_a_duplicated_tab_is_another_game_and_a_reloaded_one_goes_on(visit):
    page = visit()
    start(page, "human", "human")
    play(page, "C3")
    says(page, "Black played C3")
    with page.expect_popup() as popup:
        page.evaluate("void window.open(location.href)")  # This copies sessionStorage, as duplicating does.
    play(popup.value, "A1")
    says(popup.value, "White played A1")
    page.reload()
    says(page, "Black played C3")
    play(page, "E5")
    says(page, "White played E5")
    shows_stones(page, 2)


def test_stepping_through_a_search(visit):
    page = visit()
    story = page.locator("#step-story")
    start(page, "human", "alphabeta", "tictactoe")
    page.get_by_label("Step by step").check()
    play(page, "A1")
    says(page, "O is waiting")
    expect(story).to_contain_text("are for O")
    press(page, "Next")
    expect(story).to_contain_text("O tries")
    shows_stones(page, 2)
    expect(page.locator("#step-path tr").first).to_have_text(re.compile(r"O max.*1\+1"))
    press(page, "Next cut-off")
    expect(story).to_contain_text("Cut-off")
    press(page, "End")
    expect(story).to_contain_text("O chooses B2, with the value 0")
    expect(page.locator("#step-moves tr").first).to_have_text("B20chosen")
    expect(page.locator("#step-moves tr")).to_have_count(5)  # Three more moves mirror these.
    press(page, "Let it move")
    says(page, "O played B2")

    page.get_by_label("Agent", exact=True).select_option("minimax")
    expect(page.locator("#step-path tr")).to_have_text(re.compile(r"X max\D*$"))
    for _ in range(2):
        press(page, "Step over")
        expect(story).to_contain_text(re.compile(r"^(The search after .. is done|.. is the best so far for X here)"))
    press(page, "End")
    expect(story).to_contain_text("just as good. Of equal moves, the first one tried is kept.")


def test_a_network_shows_its_thinking_and_plays_by_it(visit, checkpoint):
    page = visit(network=True)
    start(page, "human", "human")
    play(page, "C3")
    page.get_by_label("Network", exact=True).check()
    expect(page.locator("#outlook")).to_have_text(re.compile(r"White.s chance of winning is \d+%.*30 visits", re.S))
    expect(page.locator("#marks .figure").first).to_contain_text("%")
    expect(page.locator("#win-rate")).to_have_text(re.compile(r"Black \d+% · White \d+%"))
    page.get_by_label("Priors").check()
    expect(page.locator("#marks .prior")).to_have_count(24)
    page.get_by_role("button", name=re.compile(r"Show the line after [A-E]")).first.click()
    expect(page.locator("#marks .number").first).to_be_visible()

    with page.expect_response("**/analysis") as shown, page.expect_response("**/machine-move") as moved:
        start(page, f"puct:checkpoint={checkpoint},visits=30", "human")
    assert moved.value.json()["position"]["last"]["action"] == shown.value.json()["move"]


def test_the_page_leaves_out_what_a_network_has_no_head_for(visit, monkeypatch):
    load = neural.load_network
    monkeypatch.setattr(
        neural,
        "load_network",
        lambda *given: load(*given)._replace(ownership_head=None, has_value=False, has_lead=False),
    )
    page = visit(network=True)
    start(page, "human", "human")
    page.get_by_label("Network", exact=True).check()
    page.get_by_label("Ownership").check()
    expect(page.locator("#outlook")).to_have_text("This network gives no win rate (30 visits)")
    expect(page.locator("#marks .prior")).to_have_count(25)
    expect(page.locator("#win-rate")).to_have_text("No network here can judge this game")


def test_names_and_comments_of_a_record_stay_text(visit):
    page = visit()
    play(page, "C3")
    says(page, "White is thinking")
    page.set_input_files("#file", {"name": "junk.sgf", "mimeType": "text/plain", "buffer": b"junk"})
    expect(page.locator("#notice")).to_contain_text("no SGF game")
    shows_stones(page, 1)

    page.set_input_files("#file", {"name": "game.sgf", "mimeType": "text/plain", "buffer": MARKUP_SGF})
    press(page, "Discard")
    expect(page.get_by_role("group", name="Black")).to_contain_text(MARKUP)
    expect(page.get_by_role("note")).to_have_text(MARKUP)
    assert page.locator("main img, #comment *, .player b *").count() == 0
    press(page, "Following move")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("note")).to_have_text("<script>1</script>")
    press(page, "Last position")
    says(page, "White wins by resignation")
    assert page.title() == "go-rl"

    press(page, "Play from here")
    page.select_option("[name=first]", "human")
    press(page, "Start")
    play(page, "A1")
    shows_stones(page, 4)


def open_file(page, content, name="club.sgf"):
    page.set_input_files("#file", {"name": name, "mimeType": "text/plain", "buffer": content})


def is_at(page, text):
    expect(page.locator("#move-number")).to_have_text(f"Move {text}")


def test_a_tree_is_walked_added_to_reviewed_and_saved_whole(visit, monkeypatch):
    mistakes = [None, Mistake(2, Move(1, 16), (Move(1, 7),), 2.5), Mistake(3, Move(0, 8), (Move(0, 25),), 9.0), None]
    monkeypatch.setattr(analysis, "review_moves", lambda record, first: mistakes[first : first + 2])
    page, other_game = visit(), b"(;CA[UTF-8]SZ[7]PB[Other];B[aa])\n"
    open_file(page, TREE_SGF + other_game)
    expect(page.locator("#record")).to_have_text("club.sgf · White wins by 1.5 points")
    press(page, "Find mistakes")
    expect(page.locator("#mistakes tbody tr")).to_have_text(["3Black D29.0pass", "2White B42.5C2"])
    press(page, "Fork after move 2")
    expect(page.locator("#marks .shape")).to_have_count(1)
    press(page, "b: B3 another idea")
    expect(page.get_by_role("note")).to_have_text("another idea")
    play(page, "A1")
    says(page, "White played A1")
    press(page, "Show the position before move 3")
    is_at(page, "2 of 4")
    expect(page.locator("#caption")).to_have_text("D2 loses 9.0 points. Better: pass")

    page.get_by_label("Game in the file").select_option(index=1)
    expect(page.get_by_role("group", name="Black")).to_contain_text("Other")
    press(page, "New game")
    press(page, "Cancel")
    page.reload()
    is_at(page, "0 of 1")
    open_file(page, MARKUP_SGF, "next.sgf")
    with page.expect_download() as download:
        press(page, "Save first")
    assert download.value.suggested_filename == "club.sgf"
    assert download.value.path().read_bytes() == TREE_SGF.replace(b";W[cb]", b"\n(;W[cb])\n(;W[ae])") + other_game
    expect(page.locator("#record")).to_contain_text("next.sgf")


def test_a_game_survives_failed_requests_a_reload_and_a_restart(visit, monkeypatch):
    stores = set()
    monkeypatch.setattr(SessionStore, "get", lambda self, key: stores.add(self) or self.change(key, lambda now: now))
    page = visit()
    start(page, "human", "human")
    play(page, "C3 A1")
    is_at(page, 2)

    page.route("**/api/**", lambda route: route.abort())
    press(page, "Previous move")
    expect(page.locator("#notice")).to_contain_text("Trying again")
    expect(page.locator("#slider")).to_have_value("2")
    shows_stones(page, 2)
    for store in stores:  # The server comes back without its games.
        store.__init__()
    page.unroute("**/api/**")
    is_at(page, "1 of 2")
    expect(page.locator("#notice")).to_be_empty()

    press(page, "Last position")
    page.route("**/undo?*", lambda route: (route.fetch(), route.abort()), times=1)  # Only the answer is lost.
    press(page, "Undo")
    is_at(page, 1)

    start(page, HELD, HELD)
    HeldAgent.moves_allowed.release(2)
    is_at(page, 2)
    press(page, "Pause")
    page.keyboard.press("ArrowLeft")
    is_at(page, "1 of 2")
    for store in stores:
        store.__init__()
    page.reload()
    is_at(page, "1 of 2")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    expect(page.get_by_role("group", name="Black")).to_contain_text(HELD)


def test_a_closed_tab_comes_back_and_a_failed_reload_keeps_the_game(visit):
    first = visit()
    context, address = first.context, first.url
    start(first, "human", "human")
    play(first, "C3 A1")
    is_at(first, 2)
    first.close()
    (page := context.new_page()).goto(address)
    is_at(page, 2)

    page.route("**/copy", lambda route: route.fulfill(status=400, json={"error": "refused"}))
    page.reload()
    expect(page.locator("#notice")).to_contain_text("still kept")
    page.reload()
    expect(page.locator("#notice")).to_contain_text("still kept")
    page.unroute("**/copy")
    start(page, "human", "human")
    play(page, "B2")
    is_at(page, 1)
    for moves in (2, 1):
        press(page, "Switch")
        is_at(page, moves)


def test_a_clock_stops_for_the_network_and_is_not_refilled(visit):
    page = visit()
    page.clock.install()
    page.reload()
    press(page, "New game")
    page.select_option("[name=second]", "human")
    page.select_option("[name=clock]", "180+2")
    press(page, "Start")
    play(page, "C3")
    is_at(page, 1)
    clock = page.get_by_role("group", name="White").get_by_role("timer")
    page.clock.run_for(61_000)
    press(page, "Resign")
    says(page, "White resigned")
    press(page, "Undo")
    says(page, "White to play")
    expect(clock).to_contain_text("1:")

    held = []
    page.route("**/move", lambda route: held.append(route))
    play(page, "A1")
    page.clock.run_for(6_000)
    expect(page.locator("#notice")).to_contain_text("slow to answer")
    page.clock.run_for(200_000)  # The request is given up, and sent again.
    page.unroute("**/move")
    is_at(page, 2)
    says(page, "Black to play")
    page.clock.run_for(183_000)
    says(page, "Black ran out of time")


def test_a_mistakes_row_shows_the_better_line_which_a_click_plays(visit, monkeypatch):
    mistakes = [None, Mistake(2, Move(1, 0), (Move(1, 7), Move(0, 8)), 5.0)]
    monkeypatch.setattr(analysis, "review_moves", lambda record, first: mistakes[first:])
    page = visit()
    start(page, "human", "human")
    play(page, "C3 A1")
    is_at(page, 2)
    press(page, "Resign")
    press(page, "Find mistakes")
    press(page, "Show the position before move 2")
    expect(page.locator("#marks .number")).to_have_text(["1", "2"])
    play(page, "C2")
    says(page, "White played C2")


def test_the_page_lists_a_better_move_once_if_it_is_missed_again_and_again(visit, monkeypatch):
    better = [7, 7, 8, 7, 8, 7, 8]
    mistakes = [Mistake(n, Move(n % 2, 0), (Move(n % 2, action),), 2.0 + n) for n, action in enumerate(better, 1)]
    monkeypatch.setattr(analysis, "review_moves", lambda record, first: mistakes[first:])
    open_file(page := visit(), b"(;SZ[9];B[aa];W[ca];B[ea];W[ga];B[ac];W[cc];B[ec])")
    press(page, "Find mistakes")
    expect(page.locator("#mistakes tbody button")).to_have_text(["7", "6", "5", "3"])


def test_double_clicks_arrow_keys_and_hints(visit):
    page = visit()
    play(page, "C3")
    HeldAgent.wait_until_thinking()
    point(page, "A1").click()
    expect(page.locator("#notice")).to_contain_text("turn")
    HeldAgent.moves_allowed.release()
    says(page, "White played")
    expect(page.locator("#notice")).to_be_empty()

    start(page, "human", "human")
    page.get_by_role("button", name="Pass").dblclick(delay=250)
    play(page, "C3")
    says(page, "White played C3")
    page.get_by_label("Off").check()
    page.keyboard.press("ArrowLeft")
    is_at(page, "1 of 2")
    page.get_by_label("Step by step").check()
    expect(page.locator("#step-count")).to_contain_text("Step 1 ")
    for key in ("ArrowLeft", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator("#step-count")).to_contain_text("Step 2 ")
    is_at(page, "1 of 2")


def test_a_phone_shows_the_handicap_and_asks_for_a_second_tap(visit):
    page = visit(viewport={"width": 360, "height": 700}, has_touch=True, is_mobile=True)
    start(page, "human", "human", komi=6)
    start(page, "human", "human", goSize=19, handicap=2)
    expect(page.get_by_text("handicap 2, komi 0.5")).to_be_visible()
    place = page.locator("#undo").bounding_box()
    point(page, "K10").tap()
    expect(page.locator("#notice")).to_have_text("Tap K10 again to play there.")
    assert page.locator("#undo").bounding_box() == place
    point(page, "K10").tap()
    says(page, "White played K10")
    play(page, "pass")
    says(page, "Pass too")
    assert page.locator("#undo").bounding_box() == place
