from pathlib import Path

from aecore import Run
from tests.support.tables import create_table, repeat_cells

FLAGS = '--data t.csv --ignore c,d --role zone=category --holdout-classes w --missing-values ""'


def test_flags_reach_the_reader_and_the_reading_is_printed(run_aelab):
    cells = repeat_cells(1, 2)
    table = create_table(c=cells, d=cells, zone=cells, název=repeat_cells("u", "v", "w"))
    Path("t.csv").write_text(table, "cp1250")
    command = f"train deep {FLAGS} --header-rows 1 --encoding cp1250 --epochs 1 --out a.aerun"
    stderr = run_aelab(command).stderr
    for line in ("as cp1250 text", "requested: 'c', 'd'", "come from 'název'", "test split: 'w'"):
        assert line in stderr
    assert Run.open("a.aerun").schema.columns == ("a", "b", "zone = 1", "zone = 2")
    Path("new.csv").write_text("a,1,2\nb,3,4\nzone,1,3\n")
    stderr = run_aelab("encode a.aerun new.csv --transpose --out codes.csv").stderr
    assert "Warning: Column 'zone' has a new category in 1 row: '3'" in stderr
    assert "Encoded 2 of 2" in stderr
