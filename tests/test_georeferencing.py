"""Where images, masks and polygons lie, against GDAL and PROJ."""

import csv
import http.server
import json
import os
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.features
import rasterio.warp
from helpers import BY_COLOUR, COLOURS, PROGRAM, error_of, messages, run, save, scene
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS
from rasterio.transform import Affine
from rasters import UTM, write, write_sidecar

IMAGE, LABELS = scene(0)
LAEA = "+proj=laea +lat_0=12 +lon_0=34 +ellps=GRS80"
ROTATED = UTM["transform"] @ Affine.rotation(25)
GCPS = [GroundControlPoint(y, x, *(ROTATED @ (x, y))) for x in (0, 64) for y in (0, 48)]


def predict_polygons(image, out, *options):
    run("predict", BY_COLOUR, image, "--out", out, "--geojson", "--only", "red,green", *options)
    return json.loads((out / f"{image.stem}.geojson").read_text())


def rasterize(geometries, transform):
    return rasterio.features.rasterize(geometries, LABELS.shape, transform=transform) > 0


def compute_signed_area(ring):
    x, y = (np.array(ring) - ring[0]).T
    return np.sum(x[:-1] * y[1:] - x[1:] * y[:-1]) / 2


def get_rings(geometry):
    is_single = geometry["type"] == "Polygon"
    return [geometry["coordinates"]] if is_single else geometry["coordinates"]


@pytest.mark.parametrize(
    "name, world_name",
    [("a.tif", "a.tfw"), ("a.png", "a.pgw"), ("a.jpg", "a.JGW"), ("a.jpeg", "a.wld")],
)
def test_world_files_and_aux_xml_place_the_results(tmp_path, name, world_name):
    image = save(tmp_path / "in" / name, IMAGE)
    t = ROTATED
    lines = [t.a, t.d, t.b, t.e, *(t @ (0.5, 0.5))]
    image.with_name(world_name).write_text("\r\n".join(map(repr, lines)))
    write_sidecar(image, ".aux.xml", "<PAMDataset><SRS>EPSG:32633</SRS></PAMDataset>")
    before = {path: path.read_bytes() for path in image.parent.iterdir()}
    collection = predict_polygons(image, tmp_path / "out")
    assert {path: path.read_bytes() for path in image.parent.iterdir()} == before
    with rasterio.open(tmp_path / "out/a.tif") as result:
        assert result.crs == UTM["crs"] and result.transform.almost_equals(ROTATED, 1e-8)
        drawn = rasterize([f["geometry"] for f in collection["features"]], ROTATED)
        np.testing.assert_array_equal(drawn, result.read(1) > 0)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.geojson", "a.tif"]


def test_an_unreadable_world_file_is_named(tmp_path):
    image = save(tmp_path / "a.png", IMAGE)
    (tmp_path / "a.pgw").write_text("0.5\n0\n0\n-0.5\n")
    error = error_of("predict", BY_COLOUR, image, "--out", tmp_path / "out")
    assert "a.pgw: is not a world file" in error


def test_aux_xml_overrides_the_tags_and_may_hold_any_crs(tmp_path):
    image = write(tmp_path / "a.tif", IMAGE, **UTM)
    crs = CRS.from_string("+proj=ob_tran +o_proj=longlat +o_lat_p=40 +lon_0=10 +R=6371229")
    contents = f"<SRS>{crs.to_wkt()}</SRS><GeoTransform>3,0.1,0,5,0,-0.1</GeoTransform>"
    write_sidecar(image, ".aux.xml", f"<PAMDataset>{contents}</PAMDataset>")
    run("predict", BY_COLOUR, image, "--out", tmp_path / "out")
    with rasterio.open(tmp_path / "out/a.tif") as result:
        assert (result.crs, result.transform) == (crs, Affine(0.1, 0, 3, 0, -0.1, 5))


@pytest.mark.parametrize(
    "profile",
    [
        {**UTM, "tags": {"AREA_OR_POINT": "Point"}},
        {**UTM, "transform": ROTATED},
        {**UTM, "transform": Affine(0.5, 0, 400_000, 0, 0.5, 5_000_000)},
        {"crs": UTM["crs"], "gcps": GCPS},
        {"crs": LAEA, "transform": Affine(30, 0, 9000, 0, -30, 7000)},
        {"crs": "EPSG:31467", "transform": Affine(2, 0, 3_500_000, 0, -2, 5_500_000)},
        {"crs": "EPSG:4258", "transform": Affine(1e-5, 0, 13, 0, -1e-5, 45)},
        {"crs": "EPSG:32660", "transform": Affine(1000, 0, 690_000, 0, -1000, 5_000_000)},
    ],
    ids=["point", "rotated", "south_up", "gcps", "custom", "north_first", "degrees", "date_line"],
)
def test_polygons_lie_where_gdal_places_the_image(tmp_path, profile):
    labels = LABELS.copy()
    labels[40:46, 2:62], labels[42:44, 4:60] = 1, 0  # A hole.
    image = write(tmp_path / "a.tif", COLOURS[labels], **profile)
    transform = profile.get("transform", ROTATED)
    predict_polygons(image, tmp_path / "map")
    collection = predict_polygons(image, tmp_path / "wgs84", "--wgs84")
    assert "crs" not in collection
    for feature in collection["features"]:
        for outer, *holes in get_rings(feature["geometry"]):
            assert compute_signed_area(outer) > 0 and np.all(np.abs(outer) <= [180, 90])
            assert all(compute_signed_area(hole) < 0 for hole in holes)
    types = {feature["geometry"]["type"] for feature in collection["features"]}
    assert ("MultiPolygon" in types) == (profile["crs"] == "EPSG:32660")

    prefix = Path(sys.prefix)
    environment = {**os.environ, "PROJ_DATA": prefix / "share/proj", "PROJ_NETWORK": "OFF"}
    for name in ("map", "wgs84"):
        command = [prefix / "bin/ogr2ogr", "-f", "GeoJSON", "-t_srs", profile["crs"], "/vsistdout/"]
        text = subprocess.check_output([*command, tmp_path / name / "a.geojson"], env=environment)
        geometries = [feature["geometry"] for feature in json.loads(text)["features"]]
        np.testing.assert_array_equal(rasterize(geometries, transform), labels > 0)


def test_a_camera_model_places_polygons_and_is_kept(tmp_path):
    def select_term(index, value=1.0):
        return [value * (i == index) for i in range(20)]

    offsets = {"height_off": 0, "lat_off": 45, "long_off": 13, "line_off": 23.5, "samp_off": 31.5}
    scales = {"height_scale": 1, "lat_scale": 0.024, "long_scale": 0.032}
    model = rasterio.rpc.RPC(
        **offsets,
        **scales,
        line_scale=24,
        samp_scale=32,
        line_num_coeff=select_term(2, -1.0),
        samp_num_coeff=select_term(1),
        line_den_coeff=select_term(0),
        samp_den_coeff=select_term(0),
    )
    collection = predict_polygons(write(tmp_path / "a.tif", IMAGE, rpcs=model), tmp_path / "out")
    geometries = [feature["geometry"] for feature in collection["features"]]
    drawn = rasterize(geometries, Affine(0.001, 0, 13 - 0.032, 0, -0.001, 45 + 0.024))
    np.testing.assert_array_equal(drawn, LABELS > 0)
    with rasterio.open(tmp_path / "out/a.tif") as result:
        assert result.rpcs.line_num_coeff == model.line_num_coeff


def test_wgs84_needs_a_crs(tmp_path):
    images = [save(tmp_path / "a.png", IMAGE), tmp_path / "b.tif"]
    write(images[1], IMAGE, transform=UTM["transform"])
    error = error_of("predict", BY_COLOUR, *images, "--out", tmp_path / "o", "--geojson", "--wgs84")
    assert "a.png: cannot be placed in WGS 84" in error and "it has no CRS" in error
    assert list((tmp_path / "o").iterdir()) == []


@pytest.mark.parametrize(
    "crs, transform",
    [
        ("EPSG:3857", Affine(1, 0, 1e6, 0, -1, 8_399_738)),
        ("EPSG:3857", Affine(1e5, 0, 0, 0, -1e5, 12e6)),
        ("EPSG:2263", Affine(2, 0, 1e6, 0, -2, 2e5)),
        ("EPSG:4326", Affine(1e-7, 0, 13, 0, -1e-7, 60)),
        ("EPSG:4326", Affine(0.5, 0, 160, 0, -0.5, 80)),
        ("EPSG:4807", Affine(1e-4, 0, 1, 0, -1e-4, 54)),
        ("EPSG:3413", Affine(1e4, 0, 1e6, 0, -1e4, 3e6)),
        ("EPSG:32633", Affine(10, 0, 1e5, 0, -10, 1e6) @ Affine.rotation(25)),
    ],
)
def test_areas_are_square_meters_on_the_ground(tmp_path, crs, transform):
    image = write(tmp_path / "a.tif", IMAGE, crs=crs, transform=transform)
    collection = predict_polygons(image, tmp_path / "out", "--measure")
    # Each pixel's area in an equal-area projection.
    x, y = transform @ tuple(np.indices(np.add(LABELS.shape, 1))[::-1].reshape(2, -1))
    equal_area = "+proj=cea +ellps=WGS84 +lon_0=90"
    points = np.array(rasterio.warp.transform(crs, equal_area, x, y)).reshape(2, 49, 65)
    a, b = points[:, 1:, 1:] - points[:, :-1, :-1], points[:, 1:, :-1] - points[:, :-1, 1:]
    pixel_areas = np.abs(a[0] * b[1] - a[1] * b[0]) / 2
    expected = {n: pixel_areas[i == LABELS].sum() for i, n in enumerate(["grey", "red", "green"])}
    rows = [feature["properties"] for feature in collection["features"]]
    for table in ("areas.csv", "objects.csv"):
        rows += csv.DictReader((tmp_path / "out" / table).read_text().splitlines())
    assert len(rows) == 7
    for row in rows:
        assert float(row["area"]) == pytest.approx(expected[row["class"]], rel=3e-4)


@pytest.mark.parametrize(
    "profile, expected",
    [
        ({**UTM, "transform": UTM["transform"] @ Affine.translation(10, 0)}, "10 columns and 0"),
        ({**UTM, "transform": UTM["transform"] @ Affine.translation(0, -1)}, "0 columns and -1"),
        ({**UTM, "transform": UTM["transform"] @ Affine.scale(2)}, "(64, 0) is offset by 64"),
        ({**UTM, "crs": "EPSG:32634"}, "its CRS is EPSG:32634, and the image's is EPSG:32633"),
        ({"crs": UTM["crs"], "gcps": GCPS}, "same ground"),
        ({**UTM, "transform": UTM["transform"] @ Affine.translation(0.2, -0.2)}, None),
        ({**UTM, "tags": {"AREA_OR_POINT": "Point"}}, None),
        ({"transform": UTM["transform"]}, None),
        ({"crs": "EPSG:32733", "transform": Affine.translation(0, 1e7) @ UTM["transform"]}, None),
        ({"transform": Affine(1, 0, 0, 0, -1, 48)}, None),
        ({}, None),
    ],
)
@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_a_mask_must_cover_the_ground_of_its_image(tmp_path, profile, expected):
    write(tmp_path / "images/a.tif", IMAGE, **UTM)
    write(tmp_path / "masks/a.tif", LABELS, **profile)
    report = messages(tmp_path, status=int(expected is not None))
    assert expected in report if expected else "same ground" not in report


def test_a_prediction_must_cover_the_ground_of_its_image(tmp_path):
    write(tmp_path / "data/images/a.tif", IMAGE, **UTM)
    save(tmp_path / "data/masks/a.png", LABELS)
    write(tmp_path / "out/a.tif", LABELS, crs=UTM["crs"], transform=ROTATED)
    assert "same ground" in error_of("eval", "--predictions", tmp_path / "out", tmp_path / "data")


def test_only_geospatial_files_load_gdal(tmp_path):
    def list_libraries(*arguments):
        return run(*arguments, env={**os.environ, "LD_DEBUG": "files"}).stderr

    for extension in ("jpg", "png", "tif"):
        save(tmp_path / f"data/images/{extension}.{extension}", scene(ord(extension[0]))[0])
        save(tmp_path / f"data/masks/{extension}.tif", LABELS)
    options = [tmp_path / "data/images", "--out", tmp_path / "out", "--geojson", "--measure"]
    for arguments in (["--help"], ["check", tmp_path / "data"], ["predict", BY_COLOUR, *options]):
        assert "libgdal" not in list_libraries(*arguments)
    image = write(tmp_path / "a.tif", IMAGE, **UTM)
    assert "libgdal" in list_libraries("predict", BY_COLOUR, image, "--out", tmp_path / "out")


@pytest.fixture
def server():
    """A local server that records the paths that it is asked for."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def log_message(self, *_):
            self.server.paths.append(self.path)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as instance:
        instance.paths, instance.url = [], f"http://127.0.0.1:{instance.server_port}"
        threading.Thread(target=instance.serve_forever, args=[0.01]).start()
        yield instance
        instance.shutdown()


VRT = (
    '<VRTDataset rasterXSize="64" rasterYSize="48"><VRTRasterBand dataType="Byte" band="1">'
    "<SimpleSource><SourceFilename>/vsicurl/URL/x.tif</SourceFilename></SimpleSource>"
    "</VRTRasterBand></VRTDataset>"
)
OVERVIEW = '<Metadata domain="OVERVIEWS"><MDI key="OVERVIEW_FILE">/vsicurl/URL/x</MDI></Metadata>'


@pytest.mark.parametrize(
    "suffix, text, error",
    [
        (".ovr", VRT, None),
        (".msk", VRT, "a.tif.msk: is corrupt"),
        (".aux.xml", OVERVIEW, "refers to another file"),
        (".aux.xml", "<SRS>+proj=utm +zone=33 +nadgrids=URL/x.tif</SRS>", "refers to another file"),
        (".aux.xml", "<SRS>+in&#105;t=./x:1</SRS>", "refers to another file"),
        (".aux.xml", "<SRS>URL/crs</SRS>", "it has no CRS"),
        (".aux.xml", "<SRS>EPSG:26713</SRS>", None),  # NAD27, for which PROJ would fetch a grid.
        (".aux.xml", "<SRS>", "a.tif.aux.xml: is corrupt"),
    ],
)
def test_a_sidecar_cannot_open_an_address(tmp_path, server, suffix, text, error):
    image = write(tmp_path / "a.tif", IMAGE, **UTM)
    write_sidecar(image, ".aux.xml", "<PAMDataset/>")
    text = f"<PAMDataset>{text}</PAMDataset>" if suffix == ".aux.xml" else text
    write_sidecar(image, suffix, text.replace("URL", server.url))
    environment = {**os.environ, "PROJ_NETWORK": "ON", "PROJ_NETWORK_ENDPOINT": server.url}
    command = ["predict", BY_COLOUR, image, "--out", tmp_path / "out", "--geojson", "--wgs84"]
    assert (error or "") in error_of(*command, status=int(error is not None), env=environment)
    assert server.paths == []


def test_a_failed_write_names_the_output_and_leaves_none(tmp_path):
    image = write(tmp_path / "a.tif", IMAGE, **UTM)
    run("predict", BY_COLOUR, image, "--out", tmp_path / "whole")
    size = (tmp_path / "whole/a.tif").stat().st_size
    # Under a limit below 1024 bytes, OpenMP leaves broken files in /dev/shm.
    for limit in (*range(1024, size, size // 12), size - 1):

        def limit_file_size(limit=limit):
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

        command = [PROGRAM, "predict", BY_COLOUR, image, "--out", tmp_path / "out"]
        done = subprocess.run(command, preexec_fn=limit_file_size, capture_output=True, text=True)
        assert done.returncode == 1 and "out/a.tif: cannot be written" in done.stderr, limit
        assert list((tmp_path / "out").iterdir()) == []
