import json
import shutil
import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "trainer"))
from stage import checksum, stage


class StageTest(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.shared, self.local = self.dataset("first", "ab")

    def dataset(self, folder, names, size=1):
        shared, local = self.root / "shared" / folder, self.root / "local" / folder
        for path in (shared, local):
            path.mkdir(parents=True, exist_ok=True)
        for name in names:
            (shared / name).write_text(name)
        listed = {name: {"key": name, "size": size, "crc32": checksum(shared / name)} for name in names}
        (shared / ".nuruk-export.json").write_text(json.dumps({"files": listed}))
        return shared, local

    def test_datasets_share_their_files_and_go_with_the_workdirs(self):
        stage(self.shared, self.local)
        shared, local = self.dataset("second", "bc")
        stage(shared, local)
        self.assertTrue((local / "b").samefile(self.local / "b"))
        shutil.rmtree(self.shared)
        stage(shared, local)
        self.assertFalse(self.local.exists())
        self.assertEqual([(local / name).read_text() for name in "bc"], ["b", "c"])

    def test_only_what_is_missing_or_touched_is_copied(self):
        stage(self.shared, self.local)
        (self.shared / "a").unlink()
        (self.local / "b").write_text("torn")
        stage(self.shared, self.local)
        self.assertEqual([(self.local / name).read_text() for name in "ab"], ["a", "b"])

    def test_a_bad_copy_is_never_believed(self):
        (self.shared / "a").write_text("x")
        for _ in range(2):
            self.assertRaisesRegex(OSError, "fails its checksum", stage, self.shared, self.local)

    def test_a_small_disk_is_refused_before_copying(self):
        self.dataset("first", "ab", size=10**18)
        self.assertRaisesRegex(OSError, "GB free", stage, self.shared, self.local)
        self.assertEqual(list(self.local.glob("[ab]")), [])


unittest.main()
