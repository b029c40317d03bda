"""The Python package in a process that shares GDAL, with all its drivers, with rasterio."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import rasterio.warp
from helpers import BY_COLOUR, COLOURS, PROGRAM
from rasters import UTM, write, write_sidecar

sys.path.insert(0, str(Path(PROGRAM).parent.parent / "python"))
import fcnseg


def test_predict_files_gives_wgs84(tmp_path):
    image = write(tmp_path / "a.tif", COLOURS[np.ones((8, 12), int)], **UTM)
    fcnseg.predict_files(BY_COLOUR, image, tmp_path / "out", geojson=True, wgs84=True)
    (feature,) = json.loads((tmp_path / "out/a.geojson").read_text())["features"]
    ring = np.array(feature["geometry"]["coordinates"][0])
    with rasterio.open(image) as file:
        expected = rasterio.warp.transform_bounds(file.crs, "EPSG:4326", *file.bounds)
    np.testing.assert_allclose([*ring.min(0), *ring.max(0)], expected, rtol=0, atol=1e-8)


def test_the_hosts_drivers_do_not_open_a_sidecar(tmp_path):
    image = write(tmp_path / "a.tif", COLOURS[np.ones((8, 12), int)], **UTM)
    other = write(tmp_path / "other.tif", np.zeros((8, 12), np.uint8), **UTM)
    write_sidecar(
        image,
        ".msk",
        '<VRTDataset rasterXSize="12" rasterYSize="8"><VRTRasterBand dataType="Byte" band="1">'
        f"<SimpleSource><SourceFilename>{other}</SourceFilename></SimpleSource>"
        "</VRTRasterBand></VRTDataset>",
    )
    with pytest.raises(fcnseg.Error, match=r"a\.tif\.msk"):
        fcnseg.predict_files(BY_COLOUR, image, tmp_path / "out")
