//! Durations, as people write and read them.

use std::time::Duration;

use jiff::{SignedDuration, Span, SpanRelativeTo};

/// From a millisecond to a year, such as `500ms`, `1m 30s` or `2 days`.
pub fn duration(text: &str) -> Result<Duration, String> {
    let span: Span = text.trim().to_lowercase().parse().map_err(|_| match text.parse::<f64>() {
        Ok(number) => format!("the duration needs a unit, such as \"{number}s\" or \"{number}ms\""),
        Err(_) => "not a duration; write it like \"500ms\", \"30s\", \"5m\" or \"2h\"".into(),
    })?;
    let allowed = SignedDuration::from_millis(1)..=SignedDuration::from_hours(366 * 24);
    match span.to_duration(SpanRelativeTo::days_are_24_hours()) {
        Ok(duration) if allowed.contains(&duration) => Ok(duration.unsigned_abs()),
        _ => Err("the duration must lie between 1ms and 366 days".into()),
    }
}

/// The two largest units, such as `3h 20m`.
pub fn show_duration(span: Duration) -> String {
    let seconds = span.as_secs();
    let two = |large, large_unit, small, small_unit| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit} {small}{small_unit}"),
    };
    match seconds {
        0 => format!("{}ms", span.as_millis()),
        1..60 => format!("{}s", (span.as_secs_f64() * 10.0).round() / 10.0),
        60..3600 => two(seconds / 60, "m", seconds % 60, "s"),
        3600..86_400 => two(seconds / 3600, "h", seconds / 60 % 60, "m"),
        _ => two(seconds / 86_400, "d", seconds / 3600 % 24, "h"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_in_the_usual_spellings() {
        for (text, millis) in
            [("10ms", 10), ("1.5s", 1500), ("5 min", 300_000), ("1H 30M", 5_400_000), ("2d", 172_800_000)]
        {
            assert_eq!(duration(text), Ok(Duration::from_millis(millis)), "{text}");
            assert_eq!(duration(&show_duration(Duration::from_millis(millis))), duration(text));
        }
        assert!(duration("30").unwrap_err().contains("\"30s\""));
        for text in ["0s", "-1s", "2 months", "400d", "soon"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
