"""One file from the network into memory, with progress, a time-out and a size limit."""

import ssl

from softmax_core.errors import LabError
from softmax_core.progress import Progress, Work

TIMEOUT = 10  # seconds of silence before a server is given up
UNTRUSTED = "has a certificate that could not be verified"


def download(url: str, task: str, max_bytes: int) -> Work[bytes]:
    """A failure's message completes a sentence that starts with the server's name."""
    import requests

    yield Progress(task, 0.0)
    received = bytearray()
    try:
        with requests.get(url, stream=True, timeout=TIMEOUT) as response:
            if not response.ok:
                raise LabError(f"answered {response.status_code}")
            expected = response.raw.length_remaining or max_bytes
            for chunk in response.iter_content(1 << 16):
                received += chunk
                if len(received) > max_bytes:
                    raise LabError("sent too much")
                yield Progress(task, min(len(received) / expected, 1.0))
    except requests.Timeout:
        raise LabError("timed out") from None
    except requests.RequestException as error:
        if is_certificate_failure(error):
            raise LabError(UNTRUSTED) from None
        raise LabError("broke off" if received else "could not be reached") from None
    return bytes(received)


def is_certificate_failure(error: BaseException | None) -> bool:
    """HTTP clients wrap it in errors of their own."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def certificate_advice(variable: str) -> str:
    """`variable` is the one from which the HTTP client takes the certificates to trust."""
    return (
        "Check this computer's date, and sign in to the network if it asks. If it inspects HTTPS, "
        f"name its certificate's file in {variable}."
    )
