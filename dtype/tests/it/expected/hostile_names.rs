use dtype::ndarray::{Array2, ArrayD};
use dtype::{Bytes, Unischema};

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct Row {
    #[unischema(rename = "")]
    pub field: u8,
    #[unischema(rename = " ")]
    pub field_2: u8,
    #[unischema(rename = "_")]
    pub field_3: u8,
    #[unischema(rename = "a b")]
    pub a_b_3: u8,
    pub a_b: u8,
    #[unischema(rename = "A_B")]
    pub a_b_4: u8,
    #[unischema(rename = "a__b")]
    pub a_b_5: u8,
    pub a_b_2: u8,
    #[unischema(rename = "0")]
    pub field_0_2: u8,
    #[unischema(rename = "1st")]
    pub field_1st: u8,
    pub field_0: u8,
    #[unischema(rename = "type")]
    pub type_field: u8,
    #[unischema(rename = "self")]
    pub self_field: u8,
    #[unischema(rename = "Self")]
    pub self_field_2: u8,
    #[unischema(rename = "crate")]
    pub crate_field: u8,
    #[unischema(rename = "gen")]
    pub gen_field: u8,
    #[unischema(rename = "true")]
    pub true_field: u8,
    #[unischema(rename = "r#fn")]
    pub r_fn: u8,
    #[unischema(rename = "größe")]
    pub gr_e: u8,
    #[unischema(rename = "名前")]
    pub field_4: u8,
    #[unischema(rename = "🙂")]
    pub field_5: u8,
    #[unischema(rename = "e\u{301}")]
    pub e: u8,
    #[unischema(rename = "é")]
    pub field_6: u8,
    #[unischema(rename = "a\nb")]
    pub a_b_6: u8,
    #[unischema(rename = "\0")]
    pub field_7: u8,
    #[unischema(rename = "\"]")]
    pub field_8: u8,
    #[unischema(rename = "\\")]
    pub field_9: u8,
    #[unischema(rename = "\u{202e}x")]
    pub x: u8,
    #[unischema(rename = "FIELDS")]
    pub fields: u8,
    #[unischema(rename = "INFO")]
    pub info: u8,
    #[unischema(rename = "Item")]
    pub item: u8,
    #[unischema(rename = "None")]
    pub none: u8,
    #[unischema(rename = "Ok")]
    pub ok: u8,
    #[unischema(rename = "HTTPStatus")]
    pub http_status: u8,
    #[unischema(rename = "__value")]
    pub value: u8,
    #[unischema(rename = "{}")]
    pub field_10: u8,
    #[unischema(rename = "of Row")]
    pub of_row: Row3,
    #[unischema(rename = "of String")]
    pub of_string: String3,
    #[unischema(rename = "of Option")]
    pub of_option: Option3,
    #[unischema(rename = "of Result")]
    pub of_result: Result3,
    #[unischema(rename = "of Vec")]
    pub of_vec: Vec3,
    #[unischema(rename = "of Self")]
    pub of_self: SelfType2,
    #[unischema(rename = "of Bytes")]
    pub of_bytes: Bytes3,
    #[unischema(rename = "of Array2")]
    pub of_array2: Array23,
    #[unischema(rename = "of Unischema")]
    pub of_unischema: Unischema3,
    #[unischema(rename = "of f32")]
    pub of_f32: F322,
    #[unischema(rename = "of dtype")]
    pub of_dtype: Dtype2,
    #[unischema(rename = "of 9")]
    pub of_9: Type92,
    #[unischema(rename = "of ")]
    pub of: Of,
    pub labels: Labels,
    /// \`\`\`
    /// panic!()
    /// \`\`\`
    ///
    /// \~\~\~
    ///
    /// indented
    /// - listed bare\u{202e}\u{2066} */ \u{0}
    /// /
    pub described: Bytes,
    #[unischema(shape = [n, n_2, none, type_axis, self_axis, axis_2, axis_3, axis_1, axis])]
    pub axes: ArrayD<f32>,
    #[unischema(shape = [n_2, n])]
    pub same_axes: Array2<f32>,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Row2 {
    Row,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct Row3 {
    pub text: Vec<Option<String>>,
    #[unischema(rename = "Row")]
    pub row: Row2,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum String2 {
    String,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct String3 {
    pub text: Vec<Option<String>>,
    #[unischema(rename = "String")]
    pub string: String2,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Option2 {
    Option,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct Option3 {
    pub text: Vec<Option<String>>,
    #[unischema(rename = "Option")]
    pub option: Option2,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Result2 {
    Result,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct Result3 {
    pub text: Vec<Option<String>>,
    #[unischema(rename = "Result")]
    pub result: Result2,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vec2 {
    Vec,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct Vec3 {
    pub text: Vec<Option<String>>,
    #[unischema(rename = "Vec")]
    pub vec: Vec2,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum SelfType {
    #[unischema(rename = "Self")]
    SelfLabel,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct SelfType2 {
    pub text: Vec<Option<String>>,
    #[unischema(rename = "Self")]
    pub self_field: SelfType,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bytes2 {
    Bytes,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct Bytes3 {
    pub text: Vec<Option<String>>,
    #[unischema(rename = "Bytes")]
    pub bytes: Bytes2,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Array22 {
    Array2,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct Array23 {
    pub text: Vec<Option<String>>,
    #[unischema(rename = "Array2")]
    pub array2: Array22,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unischema2 {
    Unischema,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct Unischema3 {
    pub text: Vec<Option<String>>,
    #[unischema(rename = "Unischema")]
    pub unischema: Unischema2,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum F32 {
    #[unischema(rename = "f32")]
    F32,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct F322 {
    pub text: Vec<Option<String>>,
    pub f32: F32,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dtype {
    #[unischema(rename = "dtype")]
    Dtype,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct Dtype2 {
    pub text: Vec<Option<String>>,
    pub dtype: Dtype,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type9 {
    #[unischema(rename = "9")]
    Label9,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct Type92 {
    pub text: Vec<Option<String>>,
    #[unischema(rename = "9")]
    pub field_9: Type9,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    #[unischema(rename = "")]
    Label,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
pub struct Of {
    pub text: Vec<Option<String>>,
    #[unischema(rename = "")]
    pub field: Type,
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq, Eq)]
pub enum Labels {
    #[unischema(rename = "")]
    Label,
    #[unischema(rename = " ")]
    Label2,
    #[unischema(rename = "_")]
    Label3,
    #[unischema(rename = "a b")]
    AB,
    #[unischema(rename = "a_b")]
    AB2,
    #[unischema(rename = "A_B")]
    AB3,
    #[unischema(rename = "a__b")]
    AB4,
    #[unischema(rename = "a_b_2")]
    AB22,
    #[unischema(rename = "0")]
    Label0,
    #[unischema(rename = "1st")]
    Label1st,
    #[unischema(rename = "field_0")]
    Field0,
    #[unischema(rename = "type")]
    Type,
    #[unischema(rename = "self")]
    SelfLabel,
    #[unischema(rename = "Self")]
    SelfLabel2,
    #[unischema(rename = "crate")]
    Crate,
    #[unischema(rename = "gen")]
    Gen,
    #[unischema(rename = "true")]
    True,
    #[unischema(rename = "r#fn")]
    RFn,
    #[unischema(rename = "größe")]
    GrE,
    #[unischema(rename = "名前")]
    Label4,
    #[unischema(rename = "🙂")]
    Label5,
    #[unischema(rename = "e\u{301}")]
    E,
    #[unischema(rename = "é")]
    Label6,
    #[unischema(rename = "a\nb")]
    AB5,
    #[unischema(rename = "\0")]
    Label7,
    #[unischema(rename = "\"]")]
    Label8,
    #[unischema(rename = "\\")]
    Label9,
    #[unischema(rename = "\u{202e}x")]
    X,
    #[unischema(rename = "FIELDS")]
    Fields,
    #[unischema(rename = "INFO")]
    Info,
    Item,
    None,
    Ok,
    #[unischema(rename = "HTTPStatus")]
    HttpStatus,
    #[unischema(rename = "__value")]
    Value,
    #[unischema(rename = "{}")]
    Label10,
}
