use dtype::ndarray::{Array2, array};
use dtype::{ErrorKind, Unischema, bf16, safetensors};

#[derive(Unischema, Debug, PartialEq)]
struct Layer {
    #[unischema(shape = [n, _])]
    weight: Array2<f32>,
    #[unischema(shape = [n])]
    bias: Option<Vec<bf16>>,
}

#[derive(Unischema, Debug, PartialEq)]
struct Model {
    name: String,
    layers: Vec<Layer>,
    step: i64,
}

fn file(header: &str, data: &[u8]) -> Vec<u8> {
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

#[test]
fn tensors_are_named_by_their_paths() {
    let layer = |bias| Layer { weight: array![[1., 2.], [3., 4.]].reversed_axes(), bias };
    let (model, mut bytes) = (
        Model { name: "é".into(), layers: vec![layer(None), layer(Some(vec![bf16::ONE; 2]))], step: 7 },
        Vec::new(),
    );
    safetensors::encode(&model, &mut bytes).unwrap();
    let (len, rest) = bytes.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*len) as usize);
    let header: serde_json::Value = serde_json::from_slice(header).unwrap();
    let names = Vec::from_iter(header.as_object().unwrap().keys());
    assert_eq!(names, ["__metadata__", "layers.0.weight", "layers.1.bias", "layers.1.weight", "step"]);
    assert_eq!(header["layers.1.bias"]["dtype"], "BF16");
    let start = header["layers.0.weight"]["data_offsets"][0].as_u64().unwrap() as usize;
    assert_eq!(data[start + 4..][..4], 3f32.to_le_bytes());
    assert_eq!(safetensors::decode::<Model>(&bytes).unwrap(), model);
    assert!((0..bytes.len()).all(|len| safetensors::decode::<Model>(&bytes[..len]).is_err()));
}

#[test]
fn a_file_must_fit_the_struct() {
    let kind = |header: &str| safetensors::decode::<Layer>(&file(header, &[0; 8])).unwrap_err().kind();
    assert_eq!(
        kind(r#"{"weight": {"dtype": "F64", "shape": [1, 1], "data_offsets": [0, 8]}}"#),
        ErrorKind::DType
    );
    assert_eq!(
        kind(r#"{"weight": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}"#),
        ErrorKind::Shape
    );
    assert_eq!(
        kind(r#"{"other": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}}"#),
        ErrorKind::Missing
    );
    assert_eq!(
        kind(r#"{"weight": {"dtype": "F32", "shape": [9999999999, 9999999999], "data_offsets": [0, 8]}}"#),
        ErrorKind::Format
    );
}

#[test]
fn what_would_be_read_back_as_something_else_is_refused() {
    #[derive(Unischema)]
    struct Gaps {
        layers: Option<Vec<Option<Layer>>>,
    }
    for layers in [vec![], vec![None]] {
        let error = safetensors::encode(&Gaps { layers: Some(layers) }, &mut Vec::new()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
}
