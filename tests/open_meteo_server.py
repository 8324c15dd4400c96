"""A loopback stand-in for Open-Meteo, written from its API description. Its weather is made up."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
import pandas as pd

UNITS = {
    "temperature_2m": "°C",
    "dew_point_2m": "°C",
    "cloud_cover": "%",
    "shortwave_radiation": "W/m²",
    "wind_speed_100m": "m/s",
}
FORECAST_BIAS_C = 3.0


def temperature_c(seconds):
    return np.round(10 + 5 * np.sin(seconds / 50_000), 1)


def radiation_w_m2(ending_s):
    """The mean of the hour that ends at each stamp, on the Greenwich meridian."""
    return np.round(np.maximum(-600 * np.cos(2 * np.pi * (ending_s - 1800) / 86_400), 0), 1)


class OpenMeteo(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked = []
        self.bias_c = FORECAST_BIAS_C
        self.archive_delay_days = 5
        self.fault = lambda request: None
        """Gives (status, body, headers) in place of the usual reply."""

    def answer(self, request):
        today = pd.Timestamp.now("UTC").floor("D")
        day = pd.Timedelta(days=1)
        if unknown := set(request["hourly"].split(",")) - UNITS.keys():
            return refusal(400, f"Cannot initialize variable from invalid String value {unknown}")
        if request["path"] == "/v1/archive":
            first, last = (pd.Timestamp(request[k], tz="UTC") for k in ("start_date", "end_date"))
            if not first <= last <= today:
                return refusal(400, "Parameter 'end_date' is out of allowed range")
            known_until, bias_c = today - (self.archive_delay_days - 1) * day, 0.0
        else:
            days = int(request.get("forecast_days", 7))
            if days > 16 or (request["path"] == "/v1/ensemble" and "models" not in request):
                return refusal(400, "Invalid forecast_days or models")
            first, last = today - int(request.get("past_days", 0)) * day, today + (days - 1) * day
            known_until, bias_c = last + day, self.bias_c
        seconds = np.arange(int(first.timestamp()), int((last + day).timestamp()), 3600)
        in_km_h = request.get("wind_speed_unit") != "ms"
        values = {
            "temperature_2m": temperature_c(seconds) + bias_c,
            "dew_point_2m": temperature_c(seconds) - 4,
            "cloud_cover": seconds // 3600 % 101,
            "shortwave_radiation": radiation_w_m2(seconds),
            "wind_speed_100m": temperature_c(seconds) * (3.6 if in_km_h else 1),
        }
        suffixes = ["", "_member01", "_member02"] if request["path"] == "/v1/ensemble" else [""]
        hourly, units = {"time": seconds.tolist()}, {"time": "unixtime"}
        for name in request["hourly"].split(","):
            for member, suffix in enumerate(suffixes):
                series = np.where(seconds < known_until.timestamp(), values[name] + member, None)
                hourly[name + suffix] = series.tolist()
                units[name + suffix] = "km/h" if in_km_h and "wind" in name else UNITS[name]
        cell = {k: round(float(request[k]) * 4) / 4 for k in ("latitude", "longitude")}
        return 200, {**cell, "utc_offset_seconds": 0, "hourly_units": units, "hourly": hourly}, {}


def refusal(status, reason, **headers):
    return status, {"error": True, "reason": reason}, headers


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        request = {"path": url.path, **dict(parse_qsl(url.query))}
        self.server.asked.append(request)
        status, body, headers = self.server.fault(request) or self.server.answer(request)
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving():
    with OpenMeteo() as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
