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
SATELLITE_SHARE = 0.5


def temperature_c(seconds):
    return np.round(10 + 5 * np.sin(seconds / 50_000), 1)


def radiation_w_m2(ending_s):
    """The mean of the hour that ends at each stamp, on the Greenwich meridian."""
    noon = 500 - 200 * np.cos(2 * np.pi * ending_s / 31_557_600)
    return np.round(np.maximum(-noon * np.cos(2 * np.pi * (ending_s - 1800) / 86_400), 0), 1)


class OpenMeteo(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.asked = []
        self.bias_c = FORECAST_BIAS_C
        self.archive_delay_days = 6
        self.run_delay_h = 6.6
        self.missing_runs = set()
        self.plan = "professional"
        self.fault = lambda request: None
        """Gives (status, body, headers) in place of the usual reply."""

    def answer(self, request):
        today = pd.Timestamp.now("UTC").floor("D")
        day = pd.Timedelta(days=1)
        if request["path"].endswith("/static/meta.json"):
            if "best_match" in request["path"]:
                return refusal(404, "Not found")
            start_s = int((today - day).timestamp())
            times = start_s, start_s + round(3600 * self.run_delay_h)
            names = "last_run_initialisation_time", "last_run_availability_time"
            return 200, dict(zip(names, times, strict=True)), {}
        is_plain = request["path"] == "/v1/forecast" and "run" not in request
        if "key" in request and self.plan == "standard" and not is_plain:
            return refusal(403, "This API needs a Professional plan")
        is_satellite = request.get("models") == "eumetsat_sarah3"
        if unknown := set(request["hourly"].split(",")) - UNITS.keys():
            return refusal(400, f"Cannot initialize variable from invalid String value {unknown}")
        if request["path"] == "/v1/archive":
            first, last = (pd.Timestamp(request[k], tz="UTC") for k in ("start_date", "end_date"))
            if not first <= last <= today:
                return refusal(400, "Parameter 'end_date' is out of allowed range")
            known_until, bias_c = today - (self.archive_delay_days - 1) * day, 0.0
            if is_satellite:
                known_until = today - day
                if abs(float(request["longitude"])) > 65:
                    return refusal(400, "No data is available for this location")
        elif "run" in request:
            first, bias_c = pd.Timestamp(request["run"], tz="UTC"), self.bias_c
            is_out = first + pd.Timedelta(hours=self.run_delay_h) < pd.Timestamp.now("UTC")
            if "start_date" in request or request["run"] in self.missing_runs or not is_out:
                return refusal(400, "The requested model run is not available")
            last = first + (int(request.get("forecast_days", 7)) - 1) * day
            known_until = first + (6 if first.hour % 12 else 15) * day
        else:
            days = int(request.get("forecast_days", 7))
            if days > 16 or (request["path"] == "/v1/ensemble" and "models" not in request):
                return refusal(400, "Invalid forecast_days or models")
            first, last = today - int(request.get("past_days", 0)) * day, today + (days - 1) * day
            known_until, bias_c = last + day, self.bias_c
            if request["path"] == "/v1/ensemble" and first < today - 3 * day:
                return refusal(400, "Members are kept for 3 past days")
        seconds = np.arange(int(first.timestamp()), int((last + day).timestamp()), 3600)
        in_km_h = request.get("wind_speed_unit") != "ms"
        values = {
            "temperature_2m": temperature_c(seconds) + bias_c,
            "dew_point_2m": temperature_c(seconds) - 4,
            "cloud_cover": seconds // 3600 % 101,
            "shortwave_radiation": radiation_w_m2(seconds)
            * (SATELLITE_SHARE if is_satellite else 1),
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
        if key := self.headers.get("X-Api-Key"):
            request["key"] = key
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
