//! The grammar, from the loosest binding to the tightest:
//!
//! ```text
//! any   = all {"or" all}
//! all   = test {"and" test}
//! test  = "not" test | "(" any ")" | [SENSOR "."] sees(TEXT) | within(LAT, LON, METRES)
//!       | term [RELATION term | "is" ["not"] "null" | ["not"] "in" "(" CONSTANT {"," CONSTANT} ")"]
//! term  = CONSTANT | NAME | [SENSOR "."] rssi(TEXT)
//! ```

use std::ops::Range;

use super::{
    MAX_BYTES, MAX_DEPTH, Name, Reads, Relation, Sought, Term, Test,
    token::{Fault, Token, tokens},
};
use crate::{Value, geo::Point, node::NodeName};

pub fn parse(text: &str) -> Result<(Test, Reads), Fault> {
    if text.len() > MAX_BYTES {
        let at = text.floor_char_boundary(MAX_BYTES);
        return Err((at..text.len(), format!("longer than the limit of {MAX_BYTES} bytes")));
    }
    let mut parser = Parser { tokens: tokens(text)?, at: 0, reads: Reads::default() };
    let test = parser.any(0)?;
    match parser.peek() {
        Token::End => Ok((test, parser.reads)),
        Token::Sign(")") => Err(parser.fault("this bracket was never opened")),
        Token::Sign(",") => Err(parser.fault("expected `and` or `or`; a number's decimals follow a dot")),
        Token::Relation(_) => Err(parser.fault("join two comparisons with `and`")),
        _ => Err(parser.fault("expected `and` or `or`, or a comparison such as `=` or `<`")),
    }
}

struct Parser {
    tokens: Vec<(Token, Range<usize>)>,
    at: usize,
    reads: Reads,
}

impl Parser {
    fn any(&mut self, depth: usize) -> Result<Test, Fault> {
        self.row("or", Test::Any, |parser| parser.row("and", Test::All, |parser| parser.test(depth)))
    }

    fn row(
        &mut self,
        joint: &'static str,
        joined: fn(Vec<Test>) -> Test,
        part: impl Fn(&mut Self) -> Result<Test, Fault>,
    ) -> Result<Test, Fault> {
        let mut parts = vec![part(self)?];
        while self.takes(joint) {
            parts.push(part(self)?);
        }
        Ok(if parts.len() == 1 { parts.remove(0) } else { joined(parts) })
    }

    fn test(&mut self, depth: usize) -> Result<Test, Fault> {
        if depth > MAX_DEPTH {
            return Err(self.fault(format!("nested deeper than the limit of {MAX_DEPTH}")));
        }
        if self.takes("not") {
            return Ok(Test::Not(Box::new(self.test(depth + 1)?)));
        }
        if self.takes("(") {
            let inner = self.any(depth + 1)?;
            return self.expect(")").map(|()| inner);
        }
        let start = self.at;
        if self.calls("sees") {
            return self.node(start).map(Test::Sees);
        }
        if self.calls("within") {
            self.reads.position = true;
            let numbers: Option<Vec<_>> = self.constants()?.iter().map(Value::as_f64).collect();
            let Some(&[lat, lon, metres]) = numbers.as_deref() else {
                return Err(
                    self.fault_from(start, "write it like within(48.1, 11.5, 200): latitude, longitude, metres")
                );
            };
            let centre = Point::new(lat, lon).filter(|_| metres > 0.0);
            let problem = "the latitude goes up to 90, the longitude up to 180, and the metres are above 0";
            return centre.map(|centre| Test::Within(centre, metres)).ok_or_else(|| self.fault_from(start, problem));
        }
        self.comparison()
    }

    fn comparison(&mut self) -> Result<Test, Fault> {
        let start = self.at;
        let left = self.term()?;
        if let Token::Relation(relation) = *self.peek() {
            self.at += 1;
            return Ok(Test::Compare(left, relation, self.term()?));
        }
        let is = self.takes("is");
        let negated = self.takes("not");
        let test = if is {
            self.expect("null").map(|()| Test::IsNull(left))?
        } else if negated || *self.peek() == Token::Sign("in") {
            self.expect("in").and_then(|()| self.expect("("))?;
            let equal = |value| Test::Compare(left.clone(), Relation::Equal, Term::Constant(value));
            Test::Any(self.constants()?.into_iter().map(equal).collect())
        } else if matches!(left, Term::Name(_) | Term::Constant(Value::Bool(_))) {
            Test::Compare(left, Relation::Equal, Term::Constant(true.into()))
        } else {
            return Err(self.fault_from(start, "this is neither true nor false; compare it with something"));
        };
        Ok(if negated { Test::Not(Box::new(test)) } else { test })
    }

    fn term(&mut self) -> Result<Term, Fault> {
        let start = self.at;
        if self.calls("rssi") {
            return self.node(start).map(Term::Rssi);
        }
        let (token, span) = self.tokens[self.at].clone();
        let term = match token {
            Token::Constant(value) => Term::Constant(value),
            Token::Name(_) if self.tokens[self.at + 1].0 == Token::Sign("(") => {
                return Err(self.fault("`rssi` is the only function with a value; `sees` and `within` stand alone"));
            }
            Token::Name(name) => {
                self.reads.names.push((name.clone(), span));
                Term::Name(name)
            }
            Token::Sign("null") => return Err(self.fault("nothing equals null; write `is null` or `is not null`")),
            _ => return Err(self.fault("expected a name, a number or a 'text'")),
        };
        self.at += 1;
        Ok(term)
    }

    fn node(&mut self, start: usize) -> Result<Sought, Fault> {
        let sensor = if let Token::Name(name) = &self.tokens[start].0 { name.sensor.clone() } else { None };
        self.reads.scans |= sensor.is_none();
        self.reads.scans_of.extend(sensor.clone());
        match &self.constants()?[..] {
            [Value::Text(name)] if !name.is_empty() => {
                self.reads.nodes.push(NodeName::new(name));
                Ok(Sought { sensor, node: NodeName::new(name) })
            }
            _ => Err(self.fault_from(start, "this takes one address, name or beacon id, in quotes")),
        }
    }

    /// A list, with its closing bracket.
    fn constants(&mut self) -> Result<Vec<Value>, Fault> {
        let mut values = Vec::new();
        loop {
            let Token::Constant(value) = self.peek() else { return Err(self.fault("expected a number or a 'text'")) };
            values.push(value.clone());
            self.at += 1;
            if !self.takes(",") {
                return self.expect(")").map(|()| values);
            }
        }
    }

    /// Takes the function's name and its opening bracket, if they are next.
    fn calls(&mut self, function: &str) -> bool {
        let named = matches!(self.peek(), Token::Name(Name { sensor, key }) if key.eq_ignore_ascii_case(function) && (sensor.is_none() || function != "within"));
        let found = named && self.tokens[self.at + 1].0 == Token::Sign("(");
        self.at += 2 * usize::from(found);
        found
    }

    fn peek(&self) -> &Token {
        &self.tokens[self.at].0
    }

    fn takes(&mut self, sign: &'static str) -> bool {
        let found = *self.peek() == Token::Sign(sign);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, sign: &'static str) -> Result<(), Fault> {
        if self.takes(sign) { Ok(()) } else { Err(self.fault(format!("expected `{sign}`"))) }
    }

    fn fault(&self, problem: impl Into<String>) -> Fault {
        (self.tokens[self.at].1.clone(), problem.into())
    }

    /// At all that was taken since the token `start`.
    fn fault_from(&self, start: usize, problem: &str) -> Fault {
        (self.tokens[start].1.start..self.tokens[self.at - 1].1.end, problem.into())
    }
}
