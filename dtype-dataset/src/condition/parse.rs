//! The text of a condition.

use dtype_core::{Error, Result, err};

use super::{Logic, Operator};

const MOST_DEPTH: usize = 64;
const KEYWORDS: [&str; 7] = ["and", "or", "not", "in", "is", "between", "like"];

#[derive(Clone)]
pub(super) enum Operand {
    /// The parts between its dots.
    Name(Vec<String>),
    Literal(Literal),
}

#[derive(Clone)]
pub(super) enum Literal {
    Null,
    Bool(bool),
    Number(String),
    Text(String),
}

pub(super) enum Test {
    Compare(Operand, Operator, Operand),
    In(Operand, Vec<Literal>),
    IsNull(Operand),
}

pub(super) fn parse(text: &str) -> Result<Logic<Test>> {
    let mut parser = Parser { text, rest: text, depth: 0 };
    let logic = parser.any()?;
    if parser.rest.trim().is_empty() { Ok(logic) } else { Err(parser.expected("`and`, `or` or the end")) }
}

struct Parser<'t> {
    text: &'t str,
    rest: &'t str,
    depth: usize,
}

impl<'t> Parser<'t> {
    fn expected(&self, what: &str) -> Error {
        let rest = self.rest.trim_start();
        let position = self.text[..self.text.len() - rest.len()].chars().count() + 1;
        let found = if rest.is_empty() {
            "its end".into()
        } else {
            format!("`{}`", String::from_iter(rest.chars().take(20)))
        };
        err!(Usage, "expected {what} at character {position} of the condition, found {found}")
    }

    fn symbol(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, symbol: &str) -> Result<()> {
        if self.symbol(symbol) { Ok(()) } else { Err(self.expected(&format!("`{symbol}`"))) }
    }

    fn next_word(&self) -> &'t str {
        let rest = self.rest.trim_start();
        &rest[..rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())]
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let word = self.next_word();
        word.eq_ignore_ascii_case(keyword) && self.symbol(word)
    }

    fn joined(
        &mut self,
        keyword: &str,
        part: fn(&mut Self) -> Result<Logic<Test>>,
    ) -> Result<Vec<Logic<Test>>> {
        let mut parts = vec![part(self)?];
        while self.keyword(keyword) {
            parts.push(part(self)?);
        }
        Ok(parts)
    }

    fn any(&mut self) -> Result<Logic<Test>> {
        self.joined("or", |parser| parser.joined("and", Self::factor).map(Logic::All)).map(Logic::Any)
    }

    fn factor(&mut self) -> Result<Logic<Test>> {
        let mut is_negated = false;
        while self.keyword("not") {
            is_negated = !is_negated;
        }
        if !self.symbol("(") {
            return Ok(self.test()?.negated_if(is_negated));
        }
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            return Err(err!(Limit, "a condition nests at most {MOST_DEPTH} brackets"));
        }
        let inner = self.any()?;
        self.depth -= 1;
        self.require(")").map(|()| inner.negated_if(is_negated))
    }

    fn test(&mut self) -> Result<Logic<Test>> {
        const OPERATORS: [(&str, Operator); 8] = [
            ("<=", Operator::AT_MOST),
            (">=", Operator::AT_LEAST),
            ("<>", Operator([true, false, true])),
            ("!=", Operator([true, false, true])),
            ("==", Operator::EQUAL),
            ("=", Operator::EQUAL),
            ("<", Operator([true, false, false])),
            (">", Operator([false, false, true])),
        ];
        let left = self.operand()?;
        let compare = |operator, right| Logic::Test(Test::Compare(left.clone(), operator, right));
        if let Some((_, operator)) = OPERATORS.into_iter().find(|(symbol, _)| self.symbol(symbol)) {
            return Ok(compare(operator, self.operand()?));
        }
        if self.keyword("is") {
            let is_negated = self.keyword("not");
            return if self.keyword("null") {
                Ok(Logic::Test(Test::IsNull(left)).negated_if(is_negated))
            } else {
                Err(self.expected("`null`"))
            };
        }
        let is_negated = self.keyword("not");
        let test = if self.keyword("in") {
            Logic::Test(Test::In(left, self.list()?))
        } else if self.keyword("between") {
            let least = compare(Operator::AT_LEAST, self.operand()?);
            if !self.keyword("and") {
                return Err(self.expected("`and`"));
            }
            Logic::All(vec![least, compare(Operator::AT_MOST, self.operand()?)])
        } else if is_negated {
            return Err(self.expected("`in` or `between`"));
        } else {
            compare(Operator::EQUAL, Operand::Literal(Literal::Bool(true)))
        };
        Ok(test.negated_if(is_negated))
    }

    fn list(&mut self) -> Result<Vec<Literal>> {
        self.require("(")?;
        let mut literals = Vec::new();
        while !self.symbol(")") {
            literals
                .push(self.literal()?.ok_or_else(|| self.expected("a number, or a text in single quotes"))?);
            if !self.symbol(",") {
                return self.require(")").map(|()| literals);
            }
        }
        Ok(literals)
    }

    fn operand(&mut self) -> Result<Operand> {
        if let Some(literal) = self.literal()? {
            return Ok(Operand::Literal(literal));
        }
        let mut parts = Vec::new();
        while parts.is_empty() || self.symbol(".") {
            let word = self.next_word();
            let is_keyword =
                parts.is_empty() && KEYWORDS.iter().any(|keyword| word.eq_ignore_ascii_case(keyword));
            parts.push(match self.quoted('"')?.map_or_else(|| self.quoted('`'), |name| Ok(Some(name)))? {
                Some(name) => name,
                None if !word.is_empty() && !is_keyword && self.symbol(word) => word.into(),
                None => return Err(self.expected("a field or a value")),
            });
        }
        Ok(Operand::Name(parts))
    }

    fn literal(&mut self) -> Result<Option<Literal>> {
        let before = self.rest;
        // The field's type tells how a time is read, so its keyword says nothing more.
        _ = ["date", "timestamp", "timestamptz"].into_iter().any(|keyword| self.keyword(keyword));
        if let Some(text) = self.quoted('\'')? {
            return Ok(Some(Literal::Text(text)));
        }
        self.rest = before.trim_start();
        let words = [("null", Literal::Null), ("true", Literal::Bool(true)), ("false", Literal::Bool(false))];
        if let Some((_, literal)) = words.into_iter().find(|(word, _)| self.keyword(word)) {
            return Ok(Some(literal));
        }
        if !self.rest.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) {
            return Ok(None);
        }
        let mut previous = 'e';
        let ends = |c: char| {
            let is_sign = "+-".contains(c) && "eE".contains(std::mem::replace(&mut previous, c));
            previous = c;
            !(c.is_alphanumeric() || c == '.' || c == '_' || is_sign)
        };
        let (number, rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        if number.parse::<f64>().is_err() || !number.ends_with(|c: char| c.is_ascii_digit() || c == '.') {
            return Err(self.expected("a number"));
        }
        self.rest = rest;
        Ok(Some(Literal::Number(number.trim_start_matches('+').into())))
    }

    /// A text between two `quote`s, in which two of them stand for one.
    fn quoted(&mut self, quote: char) -> Result<Option<String>> {
        let Some(mut rest) = self.rest.trim_start().strip_prefix(quote) else { return Ok(None) };
        let mut text = String::new();
        loop {
            let (part, after) = rest
                .split_once(quote)
                .ok_or_else(|| self.expected(&format!("a text that ends with {quote}")))?;
            text.push_str(part);
            match after.strip_prefix(quote) {
                Some(more) => rest = more,
                None => {
                    self.rest = after;
                    return Ok(Some(text));
                }
            }
            text.push(quote);
        }
    }
}
