//! Parses a pickle of any protocol into a graph of plain data. A call is recorded, never made.
//!
//! The pickle crates drop either an object's class or its arguments, and `numpy.dtype` needs both.

use std::borrow::Cow;
use std::collections::HashMap;

use dtype_core::{Result, err};

/// Bounds time and memory, since an opcode makes at most one object. A field takes about 25.
const MOST_OPCODES: usize = 2_500_000;
/// The most bytes in the name of a module or a class.
pub(super) const LONGEST_NAME: usize = 256;

/// An object's position in [`Pickle::objects`]. Objects refer to each other by it, so sharing copies
/// nothing and a cycle is harmless.
pub(super) type Id = u32;

pub(super) enum Object<'p> {
    None,
    /// Also a `bool`.
    Int(i64),
    /// A `str` as UTF-8, or `bytes`. Python 2 does not tell them apart.
    Text(Cow<'p, [u8]>),
    /// A tuple, list or set, or a dict as keys and values in turn.
    Items(Vec<Id>),
    /// A class or function, by its module and its name.
    Global(Id, Id),
    Call(Box<Call>),
    /// A float or an integer beyond 64 bits. No schema needs its value.
    Other,
}

pub(super) struct Call {
    pub(super) callee: Id,
    pub(super) arguments: Id,
    /// The call is `callee.__new__`, so the callee is a class.
    pub(super) is_new: bool,
    pub(super) state: Option<Id>,
    /// What `APPEND`, `SETITEM` and the like added to the result.
    pub(super) items: Vec<Id>,
}

pub(super) struct Pickle<'p> {
    pub(super) objects: Vec<Object<'p>>,
    pub(super) root: Id,
}

impl<'p> Pickle<'p> {
    pub(super) fn parse(bytes: &'p [u8]) -> Result<Self> {
        let mut machine = Machine { rest: bytes, ..Machine::default() };
        for _ in 0..MOST_OPCODES {
            let at = bytes.len() - machine.rest.len();
            let damaged = || {
                let fault = if at == bytes.len() { "ends early," } else { "is cut or damaged" };
                err!(Format, "the pickle of Petastorm's schema {fault} at byte {at}")
            };
            match machine.array().ok_or_else(damaged)? {
                [b'.'] => {
                    return Ok(Self { root: machine.pop().ok_or_else(damaged)?, objects: machine.objects });
                }
                [opcode] => machine.step(opcode).ok_or_else(damaged)?,
            }
        }
        Err(err!(Limit, "the pickle of Petastorm's schema has more than {MOST_OPCODES} opcodes"))
    }
}

/// The pickle stack machine. Its methods return `None` for a damaged pickle.
#[derive(Default)]
struct Machine<'p> {
    rest: &'p [u8],
    objects: Vec<Object<'p>>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u32, Id>,
}

impl<'p> Machine<'p> {
    /// Runs one opcode. The trailing comments give the opcodes' names in Python's `pickletools`.
    fn step(&mut self, opcode: u8) -> Option<()> {
        let object = match opcode {
            0x80 => return self.array().filter(|&[protocol]| protocol <= 5).map(drop), // PROTO
            0x95 => return self.take(8).map(drop),                                     // FRAME
            b'(' => {
                self.marks.push(self.stack.len()); // MARK
                return Some(());
            }
            b'0' if self.marks.last() == Some(&self.stack.len()) => return self.marks.pop().map(drop), // POP
            b'0' => return self.pop().map(drop),
            b'1' => return self.pop_to_mark().map(drop), // POP_MARK
            b'2' | b'g' | b'h' | b'j' => return self.recall(opcode), // DUP, GET, BINGET, LONG_BINGET
            b'p' | b'q' | b'r' | 0x94 => return self.remember(opcode), // PUT, BINPUT, LONG_BINPUT, MEMOIZE
            b'a' => return self.pop_last(1).and_then(|item| self.add(item)), // APPEND
            b's' => return self.pop_last(2).and_then(|pair| self.add(pair)), // SETITEM
            b'e' | b'u' | 0x90 => return self.pop_to_mark().and_then(|all| self.add(all)), // APPENDS, SETITEMS, ADDITEMS
            b'b' => return self.set_state(),                                               // BUILD

            b'N' => Object::None,
            0x88 => Object::Int(1),                                        // NEWTRUE
            0x89 => Object::Int(0),                                        // NEWFALSE
            b'K' => Object::Int(u8::from_le_bytes(self.array()?).into()),  // BININT1
            b'M' => Object::Int(u16::from_le_bytes(self.array()?).into()), // BININT2
            b'J' => Object::Int(i32::from_le_bytes(self.array()?).into()), // BININT
            b'I' | b'L' => str::from_utf8(self.line()?)
                .ok()?
                .trim_end_matches('L')
                .parse()
                .map_or(Object::Other, Object::Int), // INT, LONG
            0x8a => signed(self.counted(1)?).map_or(Object::Other, Object::Int), // LONG1
            0x8b => signed(self.counted(4)?).map_or(Object::Other, Object::Int), // LONG4
            b'F' => self.line().map(|_| Object::Other)?,                   // FLOAT
            b'G' => self.take(8).map(|_| Object::Other)?,                  // BINFLOAT

            b'S' => Object::Text(unquote(self.line()?)?.into()), // STRING
            b'V' => Object::Text(unescape_unicode(self.line()?)?.into_bytes().into()), // UNICODE
            b'U' | b'C' | 0x8c => Object::Text(self.counted(1)?.into()), // SHORT_BIN{STRING, BYTES, UNICODE}
            b'T' | b'B' | b'X' => Object::Text(self.counted(4)?.into()), // BIN{STRING, BYTES, UNICODE}
            0x8d | 0x8e | 0x96 => Object::Text(self.counted(8)?.into()), // BINUNICODE8, BINBYTES8, BYTEARRAY8

            b')' | b']' | b'}' | 0x8f => Object::Items(Vec::new()), // EMPTY_{TUPLE, LIST, DICT, SET}
            b't' | b'l' | b'd' | 0x91 => Object::Items(self.pop_to_mark()?), // TUPLE, LIST, DICT, FROZENSET
            0x85..=0x87 => Object::Items(self.pop_last(usize::from(opcode - 0x84))?), // TUPLE1 to TUPLE3

            b'c' => self.global_in_lines()?, // GLOBAL
            0x93 => self.pop_pair().map(|(module, name)| Object::Global(module, name))?, // STACK_GLOBAL
            b'R' | 0x81 | 0x92 | b'i' | b'o' => Object::Call(Box::new(self.call(opcode)?)),
            // The rest are persistent ids, extension codes and buffers, which refer outside the pickle.
            _ => return None,
        };
        let id = self.store(object);
        self.stack.push(id);
        Some(())
    }

    fn call(&mut self, opcode: u8) -> Option<Call> {
        let (callee, arguments) = match opcode {
            b'R' | 0x81 => self.pop_pair()?,                           // REDUCE, NEWOBJ
            0x92 => self.pop().and_then(|_keywords| self.pop_pair())?, // NEWOBJ_EX
            b'i' => {
                let (class, arguments) = (self.global_in_lines()?, self.pop_to_mark()?); // INST
                (self.store(class), self.store(Object::Items(arguments)))
            }
            _ => {
                let all = self.pop_to_mark()?; // OBJ
                let (class, arguments) = all.split_first()?;
                (*class, self.store(Object::Items(arguments.to_vec())))
            }
        };
        let is_new = matches!(opcode, 0x81 | 0x92);
        Some(Call { callee, arguments, is_new, state: None, items: Vec::new() })
    }

    fn global_in_lines(&mut self) -> Option<Object<'p>> {
        let (module, name) = (Object::Text(self.line()?.into()), Object::Text(self.line()?.into()));
        Some(Object::Global(self.store(module), self.store(name)))
    }

    fn memo_key(&mut self, opcode: u8) -> Option<u32> {
        match opcode {
            b'g' | b'p' => str::from_utf8(self.line()?).ok()?.parse().ok(),
            b'h' | b'q' => self.array().map(|[key]| key.into()),
            b'j' | b'r' => self.array().map(u32::from_le_bytes),
            _ => self.memo.len().try_into().ok(),
        }
    }

    fn remember(&mut self, opcode: u8) -> Option<()> {
        let key = self.memo_key(opcode)?;
        self.memo.insert(key, *self.stack.last()?);
        Some(())
    }

    fn recall(&mut self, opcode: u8) -> Option<()> {
        let id = match opcode {
            b'2' => *self.stack.last()?,
            _ => self.memo_key(opcode).and_then(|key| self.memo.get(&key).copied())?,
        };
        self.stack.push(id);
        Some(())
    }

    fn add(&mut self, more: Vec<Id>) -> Option<()> {
        match self.top()? {
            Object::Items(items) => items.extend(more),
            Object::Call(call) => call.items.extend(more),
            _ => return None,
        }
        Some(())
    }

    fn set_state(&mut self) -> Option<()> {
        let state = self.pop()?;
        let Object::Call(call) = self.top()? else { return None };
        call.state = Some(state);
        Some(())
    }

    fn store(&mut self, object: Object<'p>) -> Id {
        self.objects.push(object);
        (self.objects.len() - 1) as Id
    }

    fn top(&mut self) -> Option<&mut Object<'p>> {
        Some(&mut self.objects[*self.stack.last()? as usize])
    }

    fn pop(&mut self) -> Option<Id> {
        self.stack.pop().filter(|_| self.marks.last().is_none_or(|&mark| mark <= self.stack.len()))
    }

    fn pop_pair(&mut self) -> Option<(Id, Id)> {
        let second = self.pop()?;
        Some((self.pop()?, second))
    }

    fn pop_last(&mut self, count: usize) -> Option<Vec<Id>> {
        let start = self.stack.len().checked_sub(count)?;
        self.marks.last().is_none_or(|&mark| mark <= start).then(|| self.stack.drain(start..).collect())
    }

    fn pop_to_mark(&mut self) -> Option<Vec<Id>> {
        Some(self.stack.drain(self.marks.pop()?..).collect())
    }

    fn take(&mut self, len: usize) -> Option<&'p [u8]> {
        self.rest.split_off(..len)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    /// Reads a length of `width` bytes, and then that many bytes.
    fn counted(&mut self, width: usize) -> Option<&'p [u8]> {
        let mut count = [0; 8];
        count[..width].copy_from_slice(self.take(width)?);
        self.take(u64::from_le_bytes(count).try_into().ok()?)
    }

    fn line(&mut self) -> Option<&'p [u8]> {
        let len = self.rest.iter().position(|&byte| byte == b'\n')?;
        self.take(len + 1)?.get(..len)
    }
}

/// A little-endian integer in two's complement, of up to 8 bytes.
pub(super) fn signed(bytes: &[u8]) -> Option<i64> {
    let mut all = [if bytes.last().is_some_and(|&last| last >= 0x80) { 0xff } else { 0 }; 8];
    all.get_mut(..bytes.len())?.copy_from_slice(bytes);
    Some(i64::from_le_bytes(all))
}

fn hex(rest: &mut &[u8], digits: usize) -> Option<u32> {
    u32::from_str_radix(str::from_utf8(rest.split_off(..digits)?).ok()?, 16).ok()
}

/// The bytes of a Python 2 `repr`.
fn unquote(quoted: &[u8]) -> Option<Vec<u8>> {
    let ([b'\'', rest @ .., b'\''] | [b'"', rest @ .., b'"']) = quoted else { return None };
    let (mut rest, mut bytes) = (rest, Vec::new());
    while let Some(&byte) = rest.split_off_first() {
        bytes.push(match byte {
            b'\\' => match *rest.split_off_first()? {
                b'x' => hex(&mut rest, 2)?.try_into().ok()?,
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                itself @ (b'\\' | b'\'' | b'"') => itself,
                _ => return None,
            },
            _ => byte,
        });
    }
    Some(bytes)
}

/// Python's `raw-unicode-escape`: Latin-1, with `\uXXXX` and `\UXXXXXXXX`.
fn unescape_unicode(mut rest: &[u8]) -> Option<String> {
    let mut text = String::new();
    while let Some(&byte) = rest.split_off_first() {
        text.push(match (byte, rest.first()) {
            (b'\\', Some(&letter @ (b'u' | b'U'))) => {
                rest = &rest[1..];
                char::from_u32(hex(&mut rest, if letter == b'u' { 4 } else { 8 })?)?
            }
            _ => byte.into(),
        });
    }
    Some(text)
}
