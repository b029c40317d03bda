"""Writes geospatial files through GDAL."""

import numpy as np
import rasterio
from rasterio.transform import Affine

UTM = {"crs": "EPSG:32633", "transform": Affine(0.5, 0, 400_000, 0, -0.5, 5_000_000)}


def write(path, pixels, valid=None, tags=None, driver="GTiff", alpha_band=None, **profile):
    pixels = np.atleast_3d(pixels).transpose(2, 0, 1)
    path.parent.mkdir(parents=True, exist_ok=True)
    shape = dict(zip(("count", "height", "width"), pixels.shape, strict=True))
    with rasterio.open(path, "w", driver, dtype=pixels.dtype, **shape, **profile) as file:
        if alpha_band is not None:
            kinds = list(file.colorinterp)
            kinds[alpha_band] = rasterio.enums.ColorInterp.alpha
            file.colorinterp = kinds
        file.update_tags(**(tags or {}))
        file.write(pixels)
        if valid is not None:
            file.write_mask(valid)
    return path


def write_sidecar(image, suffix, text):
    path = image.with_name(image.name + suffix)
    path.write_text(text)
    return path
