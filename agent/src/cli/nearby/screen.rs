//! Puts a page on the terminal. It reads no keys, so links stay clickable and text can be selected.

use std::{
    env,
    io::{self, Write},
};

use terminal_size::{Height, Width, terminal_size_of};
use umfeld_model::counted;

use super::show::{Line, Page};

/// The alternate screen, with no cursor and no wrapping: terminals disagree on the width of some characters.
const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l";
const LEAVE: &str = "\x1b[?7h\x1b[?25h\x1b[?1049l";
const TITLE: &str = "Nearby content. Ctrl-C ends.";

/// Given back as it was found.
pub struct Screen(Vec<String>);

pub fn is_capable() -> bool {
    env::var_os("TERM").is_none_or(|name| name != "dumb")
}

fn size() -> (usize, usize) {
    terminal_size_of(io::stdout()).map_or((80, 24), |(Width(width), Height(height))| (width.into(), height.into()))
}

pub fn width() -> usize {
    size().0
}

pub fn print(page: &Page) -> io::Result<()> {
    write(&String::from_iter(page.lines.iter().map(|line| render(line) + "\n")))
}

/// The kernel's console would not swallow a hyperlink.
fn render(line: &Line) -> String {
    line.render(is_capable() && env::var_os("TERM").is_none_or(|name| name != "linux"))
}

fn write(text: &str) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush())
}

impl Screen {
    pub fn open() -> io::Result<Self> {
        write(ENTER).map(|()| Self(Vec::new()))
    }

    /// Writes only the rows that have changed.
    pub fn draw(&mut self, page: Page) -> io::Result<()> {
        let height = size().1.max(3);
        let mut rows = Vec::from_iter([TITLE.into(), String::new()].into_iter().chain(page.lines.iter().map(render)));
        rows.pop_if(|last| last.is_empty());
        if rows.len() > height {
            let hidden = counted(rows.drain(height - 1..).count() as u64, "more line");
            rows.push(format!("… {hidden}; `umfeld nearby` prints all"));
        }
        rows.resize(height, String::new());
        let changed = rows.iter().enumerate().filter(|(at, row)| self.0.get(*at) != Some(row));
        write(&String::from_iter(changed.map(|(at, row)| format!("\x1b[{}H\x1b[K{row}", at + 1))))?;
        self.0 = rows;
        Ok(())
    }

    /// Has the next `draw` write every row.
    pub fn forget(&mut self) {
        self.0.clear();
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        _ = write(LEAVE);
    }
}
