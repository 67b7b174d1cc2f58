//! Times `.npy`, `.npz` and rows beside ndarray-npy, npyz and a plain copy: `arrays KIND JOB FILE`.
//!
//! Every job makes a new buffer or array. Peers get a buffer of the right capacity; dtype does not.

use std::hint::black_box;
use std::io::Cursor;

use dtype::ndarray::{Array0, Array1, Array2, ArrayD, ArrayViewD, Axis, Slice, aview0};
use dtype::{Element, FieldType, Limits, Unischema, npy};
use dtype_bench::time;
use ndarray_npy::{NpzReader, NpzWriter, ReadNpyExt, ReadableElement, WritableElement, WriteNpyExt};
use npyz::WriterBuilder;

trait Number: Element + ReadableElement + WritableElement + npyz::Deserialize + npyz::AutoSerialize {}
impl<T: Element + ReadableElement + WritableElement + npyz::Deserialize + npyz::AutoSerialize> Number for T {}

fn main() {
    let [_, kind, job, path] = &std::env::args().collect::<Vec<_>>()[..] else {
        panic!("usage: arrays KIND JOB FILE");
    };
    let file = &std::fs::read(path).expect("the input");
    match (kind.as_str(), job.as_str()) {
        ("float32", "load" | "save") => on_disk(job, path),
        ("bool", _) => numbers::<bool>(job, file),
        ("uint8", _) => numbers::<u8>(job, file),
        ("int16", _) => numbers::<i16>(job, file),
        ("float32", _) => numbers::<f32>(job, file),
        ("float64", _) => numbers::<f64>(job, file),
        ("untyped", _) => untyped(job, file),
        ("strings", _) => items::<String>(job, file),
        ("structs", _) => items::<Particle>(job, file),
        ("row", _) => row(job, file),
        ("deflated-uint8", _) => deflated::<u8>(job, file),
        ("deflated-float32", _) => deflated::<f32>(job, file),
        _ => panic!("no such kind"),
    }
}

fn encoded(encode: impl FnOnce(&mut Vec<u8>) -> dtype::Result<()>) -> Vec<u8> {
    let mut out = Vec::new();
    encode(&mut out).unwrap();
    out
}

fn npyz_encode<T: npyz::Serialize>(
    dtype: npyz::DType,
    shape: &[usize],
    items: &[T],
    capacity: usize,
) -> Vec<u8> {
    let mut out = Vec::with_capacity(capacity);
    let shape: Vec<_> = shape.iter().map(|&size| size as u64).collect();
    let mut writer =
        npyz::WriteOptions::new().dtype(dtype).shape(&shape).writer(&mut out).begin_nd().unwrap();
    items.iter().for_each(|item| writer.push(item).unwrap());
    writer.finish().unwrap();
    out
}

fn npyz_decode<T: npyz::Deserialize>(file: &[u8]) -> Vec<T> {
    npyz::NpyFile::new(black_box(file)).unwrap().into_vec().unwrap()
}

fn numbers<T: Number>(job: &str, file: &[u8]) {
    let array: ArrayD<T> = npy::decode(file).unwrap();
    time("memcpy", || black_box(file).to_vec());
    let view: ArrayViewD<T> = match job {
        "decode" => {
            time("dtype", || npy::decode::<Array2<T>>(black_box(file)).unwrap());
            time("ndarray-npy", || Array2::<T>::read_npy(black_box(file)).unwrap());
            return time("npyz", || npyz_decode::<T>(file));
        }
        "encode" => {
            let matrix: Array2<T> = array.into_dimensionality().unwrap();
            time_encoding(&matrix, file.len());
            let elements = matrix.as_slice().unwrap();
            return time("npyz", || {
                npyz_encode(T::default_dtype(), matrix.shape(), black_box(elements), file.len())
            });
        }
        "transposed" => array.t(),
        "channels-first" => array.view().permuted_axes(&[2, 0, 1][..]),
        "channels-last" => array.view().permuted_axes(&[1, 2, 0][..]),
        "every-other" => array.slice_axis(Axis(1), Slice::new(0, None, 2)),
        "flipped" => array.slice_axis(Axis(array.ndim() - 1), Slice::new(0, None, -1)),
        _ => panic!("no such job"),
    };
    time_encoding(&view, file.len());
}

fn time_encoding<'a, A>(array: &A, capacity: usize)
where
    A: FieldType<'a> + std::ops::Deref<Target: WriteNpyExt>,
{
    time("dtype", || encoded(|out| npy::encode(black_box(array), out)));
    time("ndarray-npy", || {
        let mut out = Vec::with_capacity(capacity);
        black_box(array).write_npy(&mut out).unwrap();
        out
    });
}

fn on_disk(job: &str, path: &str) {
    if job == "load" {
        time("dtype", || npy::load::<Array2<f32>>(path).unwrap());
        return time("ndarray-npy", || ndarray_npy::read_npy::<_, Array2<f32>>(path).unwrap());
    }
    let array: Array2<f32> = npy::load(path).unwrap();
    let remove = || std::fs::remove_file(path).unwrap();
    dtype_bench::time_with_setup("dtype", remove, |()| npy::save(path, &array).unwrap());
    dtype_bench::time_with_setup("ndarray-npy", remove, |()| ndarray_npy::write_npy(path, &array).unwrap());
}

fn untyped(job: &str, file: &[u8]) {
    let decode = || {
        let (field, value) = npy::decode_value(black_box(file), &Limits::default()).unwrap();
        (field, value.into_owned())
    };
    let (field, value) = decode();
    match job {
        "decode" => time("dtype", decode),
        _ => time("dtype", || encoded(|out| npy::encode_value(&field, black_box(&value), out))),
    }
}

#[derive(Unischema, npyz::Serialize, npyz::Deserialize)]
struct Particle {
    id: i64,
    mass: f64,
    position: [f32; 3],
}

fn items<T: for<'a> FieldType<'a> + npyz::Serialize + npyz::Deserialize>(job: &str, file: &[u8]) {
    if job == "decode" {
        time("dtype", || npy::decode::<Vec<T>>(black_box(file)).unwrap());
        return time("npyz", || npyz_decode::<T>(file));
    }
    let items: Vec<T> = npy::decode(file).unwrap();
    let dtype = npyz::NpyFile::new(file).unwrap().dtype();
    time("dtype", || encoded(|out| npy::encode(black_box(&items), out)));
    time("npyz", || npyz_encode(dtype.clone(), &[items.len()], black_box(&items), file.len()));
}

#[derive(Unischema)]
struct Step {
    id: i64,
    reward: f32,
    done: bool,
    time: f64,
    #[unischema(shape = [7])]
    action: Array1<f32>,
    #[unischema(shape = [4, 4])]
    pose: Array2<f64>,
    #[unischema(shape = [n, 3])]
    points: Array2<f32>,
    #[unischema(shape = [n])]
    classes: Array1<u8>,
}

fn row(job: &str, file: &[u8]) {
    if job == "decode" {
        time("dtype", || dtype::decode::<Step>(black_box(file)).unwrap());
        return time("ndarray-npy", || {
            fn scalar<T: ReadableElement>(npz: &mut NpzReader<Cursor<&[u8]>>, name: &str) -> T {
                let array: Array0<T> = npz.by_name(name).unwrap();
                array.into_scalar()
            }
            let npz = &mut NpzReader::new(Cursor::new(black_box(file))).unwrap();
            Step {
                id: scalar(npz, "id.npy"),
                reward: scalar(npz, "reward.npy"),
                done: scalar(npz, "done.npy"),
                time: scalar(npz, "time.npy"),
                action: npz.by_name("action.npy").unwrap(),
                pose: npz.by_name("pose.npy").unwrap(),
                points: npz.by_name("points.npy").unwrap(),
                classes: npz.by_name("classes.npy").unwrap(),
            }
        });
    }
    let step: Step = dtype::decode(file).unwrap();
    time("dtype", || encoded(|out| dtype::encode(black_box(&step), out)));
    time("ndarray-npy", || {
        let mut npz = NpzWriter::new(Cursor::new(Vec::with_capacity(2 * file.len())));
        npz.add_array("id", &aview0(&step.id)).unwrap();
        npz.add_array("reward", &aview0(&step.reward)).unwrap();
        npz.add_array("done", &aview0(&step.done)).unwrap();
        npz.add_array("time", &aview0(&step.time)).unwrap();
        npz.add_array("action", &step.action).unwrap();
        npz.add_array("pose", &step.pose).unwrap();
        npz.add_array("points", &step.points).unwrap();
        npz.add_array("classes", &step.classes).unwrap();
        npz.finish().unwrap()
    });
}

#[derive(Unischema)]
struct Deflated<T: Element> {
    #[unischema(codec = npz)]
    arr: Array2<T>,
}

fn deflated<T: Element>(job: &str, file: &[u8]) {
    let decode = || dtype::decode::<Deflated<T>>(black_box(file)).unwrap();
    let row = decode();
    let encode = || encoded(|out| dtype::encode(black_box(&row), out));
    match job {
        "decode" => time("dtype", decode),
        _ => time("dtype", encode),
    }
    dtype_bench::report("size", encode().len() as f64);
}
