//! QR codes of links.

use qrcode::{
    QrCode,
    render::{svg, unicode::Dense1x2},
};

fn code(link: &str) -> QrCode {
    QrCode::new(link).expect("the public URL is short enough for any link to fit")
}

/// An `<svg>` element, black on white with its quiet zone, that holds nothing but shapes.
pub fn qr_svg(link: &str) -> String {
    let document = code(link).render::<svg::Color>().build();
    document[document.find("<svg").unwrap_or(0)..].into()
}

/// For a terminal. It sets both colours, so that a dark theme does not invert it.
pub fn qr_text(link: &str) -> String {
    let blocks = code(link).render::<Dense1x2>().build();
    blocks.lines().flat_map(|line| ["\x1b[30;107m", line, "\x1b[0m\n"]).collect()
}
