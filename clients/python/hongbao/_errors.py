"""Every way that a call can fail."""

from ._codes import TRANSIENT, Code


class Error(Exception):
    """A refusal. Only the code `unknown` leaves it open whether the call took effect."""

    #: The key that the call was sent with. After `unknown`, repeat the call with this one.
    idempotency_key: str | None = None
    #: With `payment_used`: the envelope that the payment funded.
    envelope: str | None = None

    def __init__(self, code: Code, detail: str = "", retry_after_secs: int = 0) -> None:
        super().__init__(code, detail, retry_after_secs)
        self.code = code
        self.detail = detail
        self.retry_after_secs = retry_after_secs

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}" if self.detail else self.code.value

    @property
    def is_transient(self) -> bool:
        """Whether the same call is worth making again soon."""
        return self.code in TRANSIENT
