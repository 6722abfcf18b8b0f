"""Publishes each verdict and the line's status to an MQTT broker. It subscribes to nothing."""

import logging
import socket
import ssl
import sys
import time
from datetime import UTC, datetime
from typing import Any

import msgspec
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from edge.config.plant import MqttSettings
from edge.plant.poller import SettledTile, View, every_kind
from edge.terms.errors import TilegateError

FORMAT = 1
STATUS_S = 5.0
KEEPALIVE_S = 15
LONGEST_PAUSE_S = 10
HELD_MESSAGES = 20_000
"""Through an outage. Past this, the newest are dropped."""
ALARM_FIELDS = ("code", "number", "fault", "cause", "remedy")
OFFLINE = {"format": FORMAT, "state": "offline"}

_log = logging.getLogger(__name__)


class Publisher:
    def __init__(self, settings: MqttSettings) -> None:
        self._topic = settings.topic.rstrip("/") or f"tilegate/{socket.gethostname()}"
        port = settings.port or (8883 if settings.tls else 1883)
        self._broker = f"The MQTT broker {settings.host}:{port}"
        self._told: dict[str, Any] | None = None
        self._told_s, self._run, self._complaint = 0.0, "", ""
        # The broker makes up an id, since two Pis often have one name and would push each other off.
        client = self._client = Client(CallbackAPIVersion.VERSION2)
        _secure(client, settings)
        client.will_set(f"{self._topic}/status", msgspec.json.encode(OFFLINE), qos=1, retain=True)
        client.max_queued_messages_set(HELD_MESSAGES)
        client.reconnect_delay_set(1, LONGEST_PAUSE_S)
        client.on_connect, client.on_connect_fail = self._connected, self._not_reached
        client.on_disconnect = self._disconnected
        client.connect_async(settings.host, port, KEEPALIVE_S)
        client.loop_start()

    def __call__(self, view: View, results: list[SettledTile]) -> None:
        status, figures = OFFLINE, {}
        if line := view.status:
            self._run = line.run
            alarms = [{name: getattr(alarm, name) for name in ALARM_FIELDS} for alarm in line.alarms]
            same = ("run", "state", "trial", "recipe", "model", "threshold")
            status = {"format": FORMAT, **{name: getattr(line, name) for name in same}, "alarms": alarms}
            counts = msgspec.structs.replace(line.counts, rejected_for=every_kind(line.counts))
            figures = {"counts": counts, "speed_mm_s": line.speed_mm_s, "spare_ms": line.spare_ms}
        for result in results:
            self._publish("verdict", _verdict(result, self._run))
        if self._client.is_connected() and (
            status != self._told or time.monotonic() > self._told_s + STATUS_S
        ):
            self._told, self._told_s = status, time.monotonic()
            self._publish("status", status | figures | {"time": datetime.now(UTC)}, retain=True)

    def _publish(self, topic: str, message: dict[str, Any], retain: bool = False) -> None:
        self._client.publish(f"{self._topic}/{topic}", msgspec.json.encode(message), qos=1, retain=retain)

    def _connected(self, _client: Client, _data: Any, _flags: Any, reason: Any, _properties: Any) -> None:
        self._told = None  # The broker may hold the will.
        self._say(
            f"refuses: {reason}. Check `username` and `password_file`."
            if reason.is_failure
            else "is connected."
        )
        self._complaint = self._complaint if reason.is_failure else ""

    def _disconnected(self, *_: Any) -> None:
        if not self._complaint:
            self._say("has hung up. Verdicts are held until it is back. If it never stays, check `tls`.")

    def _not_reached(self, *_: Any) -> None:
        # paho calls this while it handles the error, and does not pass it on.
        self._say(f"cannot be reached: {sys.exception()}. Check `host`, `port`, `tls` and `ca`.")

    def _say(self, words: str) -> None:
        if words != self._complaint:
            self._complaint = words
            _log.warning("%s %s", self._broker, words)


def _secure(client: Client, settings: MqttSettings) -> None:
    try:
        if settings.tls:
            context = ssl.create_default_context(cafile=settings.ca)
            if settings.ca:
                # From Python 3.13 on, this refuses an authority without key usage, as `openssl req -x509` makes.
                context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            if settings.certificate:
                context.load_cert_chain(settings.certificate, settings.key, password="")
            client.tls_set_context(context)
        password = (
            settings.password_file.read_text("utf-8-sig").rstrip("\r\n") if settings.password_file else None
        )
    except (OSError, UnicodeError) as error:
        raise TilegateError(
            f"MQTT cannot start: {error}. Check the files that [mqtt] names, and their rights."
        ) from None
    if settings.username:
        client.username_pw_set(settings.username, password)


def _verdict(result: SettledTile, run: str) -> dict[str, Any]:
    tile = result.tile
    return {
        "format": FORMAT,
        "run": run,
        "sequence": result.sequence,
        "time": datetime.fromtimestamp(result.at_ms / 1000, UTC),
        "verdict": result.verdict,
        "rejected_for": result.rejected_for,
        "label": result.label,
        "score": tile.verdict.score if tile.verdict else None,
        "lot": tile.verdict.lot if tile.verdict else "",
        "reason": tile.verdict.reason if tile.verdict else "",
        "grade": tile.verdict.grade if tile.verdict else "",
        "size": tile.verdict.size if tile.verdict else None,
        "defects": tile.verdict.defects if tile.verdict else (),
    } | {name: getattr(tile, name) for name in ("cause", "gate", "fate", "state", "recipe", "model")}
