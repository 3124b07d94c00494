//! Places as a drawing. `map.js` moves it, and keeps its scale bar true.

use std::fmt::{self, Write};

use crate::geo::{Point, RADIUS_M};

/// The longer side of the drawing, in its own units.
const SIZE: f64 = 100_000.0;
/// Standing still must not blow the receiver's noise up to a journey.
const SMALLEST_M: f64 = 100.0;

/// Mercator's projection, fitted to some places.
pub struct Map {
    /// Longitudes count from here, so that a track may cross the date line.
    meridian: f64,
    /// The middle of the drawing, and the size of its unit, in radians.
    middle: (f64, f64),
    unit: f64,
    size: (f64, f64),
}

impl Map {
    /// `None` if there are no places.
    pub fn around(places: impl Iterator<Item = Point>) -> Option<Self> {
        let mut places = places.peekable();
        let meridian = places.peek()?.lon;
        let (mut west, mut east, mut south, mut north) = (f64::MAX, f64::MIN, f64::MAX, f64::MIN);
        for (x, y) in places.map(|place| radians(place, meridian)) {
            (west, east, south, north) = (west.min(x), east.max(x), south.min(y), north.max(y));
        }
        let middle = (west.midpoint(east), south.midpoint(north));
        let smallest = SMALLEST_M / RADIUS_M * middle.1.cosh();
        let (width, height) = ((east - west).max(smallest), (north - south).max(smallest));
        let unit = width.max(height) / SIZE;
        Some(Self { meridian, middle, unit, size: (width / unit, height / unit) })
    }

    pub fn spot(&self, place: Point) -> (i32, i32) {
        let (x, y) = radians(place, self.meridian);
        (((x - self.middle.0) / self.unit).round() as i32, ((self.middle.1 - y) / self.unit).round() as i32)
    }

    /// Both arguments are markup.
    pub fn write(&self, layers: &str, legend: &str, out: &mut String) -> fmt::Result {
        let (width, height) = ((self.size.0 * 1.2).round(), (self.size.1 * 1.2).round());
        write!(
            out,
            r#"<figure><svg id="map" role="img" aria-label="Map, with north at the top" viewBox="{} {} {width} {height}" data-east="{}" data-north="{}" data-unit="{}" data-metres="{}">"#,
            -width / 2.0,
            -height / 2.0,
            self.middle.0 + self.meridian.to_radians(),
            self.middle.1,
            self.unit,
            self.unit * RADIUS_M
        )?;
        writeln!(
            out,
            concat!(
                r#"{}<path id="chosen"/></svg><div id="scale"></div><div id="zoom">"#,
                r#"<button id="closer" aria-label="Zoom in">+</button><button id="farther" aria-label="Zoom out">−</button>"#,
                r#"<button id="whole">All</button></div><figcaption>{}</figcaption></figure>"#
            ),
            layers, legend
        )
    }

    /// A line of one place is a dot.
    pub fn path(
        &self,
        class: &str,
        lines: impl Iterator<Item = impl Iterator<Item = Point>>,
        out: &mut String,
    ) -> fmt::Result {
        write!(out, r#"<path class="{class}" d=""#)?;
        for line in lines {
            let mut pen = None;
            for (x, y) in line.map(|place| self.spot(place)) {
                match pen.replace((x, y)) {
                    None => write!(out, "M{x} {y}l0 0")?,
                    Some(from) if from != (x, y) => write!(out, " {} {}", x - from.0, y - from.1)?,
                    Some(_) => {}
                }
            }
        }
        out.write_str(r#""/>"#)
    }
}

/// The poles themselves lie infinitely far out.
fn radians(place: Point, meridian: f64) -> (f64, f64) {
    let east = (place.lon - meridian + 180.0).rem_euclid(360.0) - 180.0;
    (east.to_radians(), place.lat.clamp(-89.999, 89.999).to_radians().tan().asinh())
}
