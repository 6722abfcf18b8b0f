"""gpiozero's lgpio pins, changed so that an output never twitches or floats. Import it through `chip`."""

from typing import Any

import lgpio
from gpiozero.pins.lgpio import LGPIOFactory, LGPIOPin
from gpiozero.pins.local import LocalPiFactory, LocalPiPin

from edge.terms.errors import TilegateError


class SteadyPin(LGPIOPin):
    def __init__(self, factory: LGPIOFactory, info: Any) -> None:
        # LGPIOPin would claim the line as a floating input here, before knowing what it is for.
        LocalPiPin.__init__(self, factory, info)
        self._pwm = self._bounce = self._callback = None
        self._edges = lgpio.BOTH_EDGES

    def output_with_state(self, state: bool) -> None:
        """One call sets direction and level, so an active-low relay does not click.

        The pull holds that level if the kernel makes the line an input when we die.
        """
        pull = lgpio.SET_PULL_UP if state else lgpio.SET_PULL_DOWN
        try:
            lgpio.gpio_claim_output(self.factory._handle, self._number, int(state), pull)
        except lgpio.error as error:
            raise self._taken(error) from error

    def close(self) -> None:
        """Leaves the line as it is, where LGPIOPin would leave it floating."""

    def _set_function(self, value: str) -> None:
        try:
            super()._set_function(value)
        except lgpio.error as error:
            raise self._taken(error) from error

    def _taken(self, error: Exception) -> TilegateError:
        return TilegateError(
            f"GPIO {self._number} cannot be claimed: {error}. Stop the program or overlay that holds it "
            "(`sudo systemctl stop tilegate`), or choose another pin."
        )


class SteadyFactory(LGPIOFactory):
    def __init__(self, chip: int, handle: int) -> None:
        # Some versions of LGPIOFactory ignore the chip that they are given, so it is opened for it.
        LocalPiFactory.__init__(self)
        self._chip, self._handle = chip, handle
        self.pin_class = SteadyPin
