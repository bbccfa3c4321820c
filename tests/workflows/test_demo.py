import json

import pandas as pd
from commands import saliflow_command
from footage import decode


def test_demo_leaves_an_overlay_and_a_report_in_which_auto_finds_the_truth(tmp_path):
    made = json.loads(saliflow_command("demo", "--json", cwd=tmp_path).stdout)
    assert len(decode(made["overlay"])) == len(decode(made["video"])) == 150
    assert (tmp_path / "saliflow-demo/report.html").stat().st_size > 50_000
    scores = pd.read_csv(tmp_path / "saliflow-demo/metrics.csv").query(
        "metric == 'f_measure' and method == 'auto'"
    )
    assert len(scores) == 2 and (scores.value > 0.85).all()


def test_demo_stays_out_of_a_folder_with_other_files(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert "holds other files" in saliflow_command("demo", "-o", tmp_path, status=2).stderr
    assert (tmp_path / "report.html").read_text() == "mine"
