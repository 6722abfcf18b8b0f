import random
import select
import socket

import pytest

from edge.daemon.link import Link


@pytest.fixture
def links():
    pair = [Link(end, bytes) for end in socket.socketpair()]
    yield pair
    for link in pair:
        link.close()


def test_a_message_far_larger_than_the_socket_arrives_whole_and_nobody_waits(links):
    ours, theirs = links
    large = random.Random(0).randbytes(5_000_000)
    assert ours.offer(large)
    assert not ours.offer(b"no room")
    while not (heard := list(theirs.receive(9))):
        ours.flush()
    assert ours.offer(b"next")
    assert [*heard, *theirs.receive(9)] == [large, b"next"]


def test_a_message_that_is_left_for_later_still_wakes_select(links):
    ours, theirs = links
    for message in (b"one", b"two"):
        ours.offer(message)
    assert list(theirs.receive(1)) == [b"one"]
    assert select.select([theirs], [], [], 0)[0]


def test_last_words_are_heard_before_the_end(links):
    ours, theirs = links
    ours.offer(b"never read")
    theirs.send(b"last words")
    theirs.close()
    assert ours.wait_for() == b"last words"
    with pytest.raises(EOFError):
        ours.wait_for()
    assert not ours.send(b"to nobody")
