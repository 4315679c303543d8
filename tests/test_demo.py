import json
import re
import subprocess
import sys

import httpx

from foreshock.demo.markets import real_rates


def test_the_demo_warns_of_2008_explains_itself_and_serves_its_page(tmp_path):
    command = [sys.executable, "-um", "foreshock", "demo", "--port=0", "--seconds=0", "--hold"]
    command += ["--only=2008"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        try:
            printed = ""
            for line in demo.stdout:
                printed += line
                if line.startswith("Still serving"):
                    break
            address = re.search(r"http://127\.0\.0\.1:\d+", printed)[0]
            page, metrics = (
                httpx.get(address + path, trust_env=False) for path in ("/", "/metrics")
            )
        finally:
            demo.terminate()
    assert demo.returncode == 0
    assert "Foreshock" in page.text
    assert re.search(r'^foreshock_\w+\{.*"market_stress"', metrics.text, re.MULTILINE)
    assert "simulated" in printed
    assert str(tmp_path / "out/demo/report.html") in printed

    alerts = map(json.loads, (tmp_path / "out/demo/alerts.jsonl").read_text().splitlines())
    autumn = {
        alert["rule"]: alert
        for alert in alerts
        if alert["state"] == "firing" and "2008-07" < alert["time"] < "2009"
    }
    assert {"MarketStressHigh", "MarketCrisisLikely", "ClaimsSurge"} <= autumn.keys()
    crisis = autumn["MarketCrisisLikely"]
    assert crisis["interval"][0] < crisis["value"] < crisis["interval"][1]
    assert all(crisis[part] for part in ("drivers", "input_ages", "model_version", "runbook"))


def test_a_monthly_average_is_not_known_until_its_month_is_over():
    # The spread of Baa over Aaa peaked in December 2008.
    rates = real_rates().loc["2006":"2009"]
    assert str((rates.BAA - rates.AAA).idxmax().date()) == "2009-01-01"
