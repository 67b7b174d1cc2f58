//! Batches, and the forms that their columns take.

use arrow_array::{BinaryArray, Int64Array};
use dtype::ndarray::{Array, Array2, Array3, array};
use dtype::{Bytes, DType, ErrorKind, Preset, Result, Rounding, Unischema, f16};
use dtype_dataset::{Batch, Consolidated, Dataset, Writer};
use parquet::file::properties::WriterProperties;

use crate::files::{foreign_with, read, record_batch, refused, shared, written};

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Grid {
    grid: Option<Array2<i32>>,
}

fn grid(rows: usize, columns: usize) -> Grid {
    Grid {
        grid: Some(Array::from_shape_fn((rows, columns), |(row, column)| {
            (1 + row * columns + column) as i32
        })),
    }
}

#[test]
fn a_batch_has_one_type_whatever_its_rows() -> Result<()> {
    let rows = [grid(2, 5), grid(2, 5), grid(1, 5), grid(3, 5), grid(2, 2), grid(4, 4)];
    let folder = written(&[&rows[..5], &rows[5..]]);
    let empty = Batch::<Grid>::from_rows(&rows[..0])?.to_arrow()?;
    for (batch, rows) in Dataset::open(&folder)?.read::<Grid>()?.batches(2).zip(rows.chunks(2)) {
        let batch = batch?;
        assert_eq!(batch.to_arrow()?.schema(), empty.schema());
        let ragged = batch.column(Grid::FIELDS.grid).ragged()?;
        assert!(ragged.iter().eq(rows.iter().map(|row| row.grid.as_ref().map(|grid| grid.view()))));
    }
    Ok(())
}

#[test]
fn nulls_keep_the_declared_string_type() -> Result<()> {
    #[derive(Unischema)]
    struct Row {
        text: Option<String>,
        tags: Vec<Option<String>>,
    }
    let row = |text: Option<&str>, tags: [Option<&str>; 2]| Row {
        text: text.map(Into::into),
        tags: tags.map(|tag| tag.map(Into::into)).into(),
    };
    let (full, holed) = ([Some("a"), Some("b")], [Some("c"), None]);
    let folder = written(&[&[row(Some("a"), full), row(Some("b"), full), row(None, full), row(None, holed)]]);
    let batches = Dataset::open(&folder)?.read::<Row>()?.batches(2).collect::<Result<Vec<_>>>()?;
    assert_eq!(batches[1].column(Row::FIELDS.text).texts(), [None, None]);
    assert_eq!(batches[1].column(Row::FIELDS.tags).texts(), [full, holed].concat());
    assert_eq!(batches[1].column_named("text")?.dtype(), Some(DType::Str));
    assert_eq!(batches[0].to_arrow()?.schema(), batches[1].to_arrow()?.schema());
    Ok(())
}

#[test]
fn a_slice_stacks_its_own_rows() -> Result<()> {
    #[derive(Unischema)]
    struct Row {
        m: [[i32; 2]; 2],
    }
    let batch =
        Batch::<Row>::from_rows([0, 4, 8].map(|n| Row { m: [[n, n + 1], [n + 2, n + 3]] }))?.slice(1..3);
    let column = batch.column(Row::FIELDS.m);
    assert_eq!(column.stacked()?, array![[[4, 5], [6, 7]], [[8, 9], [10, 11]]]);
    assert_eq!(column.stacked()?.as_ptr(), column.values().as_ptr());
    assert_eq!(batch.column_named("m")?.to_tensor()?.shape(), [2, 2, 2]);
    assert_eq!(batch.slice(..0).column(Row::FIELDS.m).stacked()?.dim(), (0, 2, 2));
    Ok(())
}

#[test]
fn batches_are_full_across_row_groups_and_their_count_is_known() -> Result<()> {
    #[derive(Unischema, Clone)]
    struct Row {
        blob: Bytes,
        label: u8,
    }
    let rows: Vec<_> = (0..200).map(|label| Row { blob: vec![label; 3].into(), label }).collect();
    let folder = written(&[&rows[..62], &rows[62..162], &rows[162..]]);
    let reader = Dataset::open(&folder)?.read::<Row>()?;
    assert_eq!((reader.len(), reader.batches(64).len()), (200, 4));
    let batches = reader.batches(64).collect::<Result<Vec<_>>>()?;
    assert_eq!(batches.iter().map(Batch::len).collect::<Vec<_>>(), [64, 64, 64, 8]);
    for (batch, rows) in batches.iter().zip(rows.chunks(64)) {
        assert!(batch.column(Row::FIELDS.label).values().iter().eq(rows.iter().map(|row| &row.label)));
        assert!(
            batch.column(Row::FIELDS.blob).blobs().into_iter().eq(rows.iter().map(|row| Some(&row.blob[..])))
        );
    }
    Ok(())
}

#[test]
fn a_long_column_of_vectors_is_one_flat_buffer() -> Result<()> {
    #[derive(Unischema)]
    struct Row {
        x: [f64; 80],
    }
    let (folder, flat): (_, Vec<_>) = (tempfile::tempdir()?, (0..8_000_000).map(f64::from).collect());
    Writer::<Row>::create(&folder)?.write_all(flat.as_chunks().0.iter().map(|x| Row { x: *x }))?;
    let reader = Dataset::open(&folder)?.read::<Row>()?;
    let bytes = bytemuck::cast_slice::<f64, u8>;
    for (batch, expected) in reader.batches(4096).zip(flat.chunks(4096 * 80)) {
        assert!(bytes(batch?.column(Row::FIELDS.x).values()) == bytes(expected));
    }
    let whole = reader.column(Row::FIELDS.x)?;
    assert_eq!(whole.stacked()?.dim(), (100_000, 80));
    assert!(bytes(whole.values()) == bytes(&flat));
    Ok(())
}

#[test]
fn the_first_batch_does_not_decode_the_whole_row_group() -> Result<()> {
    #[derive(Unischema)]
    struct Row {
        id: i64,
        #[unischema(shape = [32, 32, 3], codec = png)]
        image: Array3<u8>,
    }
    let pixels = Array3::from_elem((32, 32, 3), 7u8);
    let png = dtype_codec::image::from_pixels(&dtype::Tensor::from_view(pixels.view()), dtype::Codec::Png)?;
    // Decoding a row of the second half would be an error.
    let files = (0..60_000).map(|id| if id < 30_000 { png.bytes() } else { b"no image" });
    let batch = record_batch([
        ("id", shared(Int64Array::from_iter_values(0..60_000))),
        ("image", shared(BinaryArray::from_iter_values(files))),
    ]);
    let folder = foreign_with(&batch, WriterProperties::default());
    let reader = Dataset::open(&folder)?.read::<Row>()?;
    let first = reader.batches(32).next().unwrap()?;
    assert_eq!(first.column(Row::FIELDS.image).stacked()?, Array::from_elem((32, 32, 32, 3), 7));
    refused(reader.get(30_000), ErrorKind::Format, "row 30000, `image`");
    Ok(())
}

#[test]
fn varying_shapes_stack_pad_or_stay_ragged() -> Result<()> {
    let batch =
        Batch::<Grid>::from_rows([grid(1, 2), grid(1, 2), grid(2, 1), Grid { grid: None }, grid(0, 3)])?;
    let column = batch.column(Grid::FIELDS.grid);
    refused(
        column.stacked(),
        ErrorKind::Shape,
        "row 2, `grid`: expected int32[1, 2], as before, found int32[2, 1]",
    );
    refused(batch.slice(2..).column(Grid::FIELDS.grid).stacked(), ErrorKind::Null, "row 1, `grid`");

    let (padded, shapes) = column.padded(9);
    let (wide, tall, blank) = ([[1, 2, 9], [9, 9, 9]], [[1, 9, 9], [2, 9, 9]], [[9; 3]; 2]);
    assert_eq!(padded, Array3::from(vec![wide, wide, tall, blank, blank]));
    assert_eq!(shapes, array![[1, 2], [1, 2], [2, 1], [0, 0], [0, 3]]);

    let ragged = column.ragged()?;
    assert_eq!((ragged.values(), ragged.offsets()), (&[1, 2, 1, 2, 1, 2][..], &[0, 2, 4, 6, 6, 6][..]));
    assert_eq!((ragged.get(3), ragged.get(4).unwrap().dim()), (None, (0, 3)));

    assert_eq!(column.consolidate()?, Consolidated::Listed(ragged.iter().collect()));
    let (same, stacked) = (batch.slice(..2), array![[[1, 2]], [[1, 2]]]);
    assert_eq!(same.column(Grid::FIELDS.grid).consolidate()?, Consolidated::Stacked(stacked.view()));

    let dynamic = batch.clone().into_dynamic();
    let column = dynamic.column_named("grid")?;
    assert_eq!(column.of::<i32>()?.padded(9), (padded.into_dyn(), shapes));
    assert_eq!(column.of::<i32>()?.ragged()?.get(2).unwrap().shape(), [2, 1]);
    refused(column.of::<u32>(), ErrorKind::DType, "expected uint32");
    refused(dynamic.column_named("gird"), ErrorKind::Missing, "there are grid");
    Ok(())
}

#[derive(Unischema, Clone, Copy, Debug, PartialEq)]
enum Class {
    Car,
    Bike,
}

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Object {
    class: Class,
    center: [f64; 2],
}

#[derive(Unischema, Clone, Debug, PartialEq)]
struct Scene {
    id: i64,
    main: Option<Object>,
    objects: Vec<Object>,
    strokes: Vec<Vec<u8>>,
}

fn scenes() -> [Scene; 3] {
    let object = |class, x| Object { class, center: [x, 0.1] };
    let (car, bike) = (object(Class::Car, 1.0), object(Class::Bike, 70_000.0));
    [
        Scene {
            id: 0,
            main: Some(car.clone()),
            objects: vec![car.clone()],
            strokes: vec![vec![1, 2], vec![3]],
        },
        Scene { id: 1, main: None, objects: vec![], strokes: vec![] },
        Scene { id: 300, main: Some(bike.clone()), objects: vec![car, bike], strokes: vec![vec![4]] },
    ]
}

#[test]
fn columns_inside_structs_and_lists_are_reachable() -> Result<()> {
    let folder = written(&[&scenes()[..1], &scenes()[1..]]);
    let reader = Dataset::open(&folder)?.read::<Scene>()?;
    let batch = reader.batches(3).next().unwrap()?;
    let centers = batch.column(Scene::FIELDS.main).field(Object::FIELDS.center);
    assert_eq!(centers.validity(), [true, false, true]);
    assert_eq!(centers.padded(-1.0).0, array![[1.0, 0.1], [-1.0, -1.0], [70_000.0, 0.1]]);

    let whole = reader.column(Scene::FIELDS.objects)?;
    for objects in [batch.column(Scene::FIELDS.objects), whole.view()] {
        assert_eq!(objects.offsets(), [0, 1, 1, 3]);
        assert_eq!(objects.field(Object::FIELDS.class).values(), [0, 0, 1]);
        assert_eq!(objects.field_named("center")?.of::<f64>()?.stacked()?.shape(), [3, 2]);
    }

    let strokes = batch.column(Scene::FIELDS.strokes);
    assert_eq!(strokes.padded(0).0, array![[[1, 2], [3, 0]], [[0, 0], [0, 0]], [[4, 0], [0, 0]]]);
    assert_eq!(strokes.items()?.offsets(), [0, 2, 3, 4]);
    refused(strokes.ragged(), ErrorKind::Shape, "row 0, `strokes`");
    Ok(())
}

#[test]
fn casts_are_asked_for_and_name_the_row_that_does_not_fit() -> Result<()> {
    let batch = Batch::<Scene>::from_rows(scenes())?;
    let ids = batch.column(Scene::FIELDS.id);
    assert_eq!(ids.cast::<f32>(Rounding::Exact)?.stacked()?, array![0.0, 1.0, 300.0]);
    refused(ids.cast::<u8>(Rounding::Nearest), ErrorKind::Value, "row 2, `id`: cannot cast 300");

    let centers = batch.column(Scene::FIELDS.main).field(Object::FIELDS.center);
    refused(centers.cast::<f32>(Rounding::Exact), ErrorKind::Value, "row 0, `center`");
    refused(centers.cast::<f16>(Rounding::Nearest), ErrorKind::Value, "row 2, `center`");
    assert_eq!(centers.cast::<f32>(Rounding::Nearest)?.view().validity(), [true, false, true]);
    refused(batch.column(Scene::FIELDS.main).cast::<f32>(Rounding::Exact), ErrorKind::DType, "numbers");

    let cast = batch.slice(1..).cast(Preset::HuggingFace)?;
    let expected = scenes()
        .map(|scene| Preset::HuggingFace.cast_row(Scene::SCHEMA, scene.to_row()).unwrap().into_owned());
    assert_eq!(cast.to_rows()?, expected[1..]);
    assert_eq!(cast.column_named("objects")?.field_named("center")?.dtype(), Some(DType::F32));
    Ok(())
}

#[test]
fn batches_copy_a_dataset() -> Result<()> {
    let (source, copy) = (written(&[&scenes()]), tempfile::tempdir()?);
    let dataset = Dataset::open(&source)?;
    let mut writer = Writer::create_with(&copy, dataset.schema())?;
    dataset.read_all()?.batches(2).try_for_each(|batch| writer.write_batch(&batch?))?;
    let other = Batch::<Grid>::from_rows([grid(1, 1)])?.into_dynamic();
    refused(writer.write_batch(&other), ErrorKind::Schema, "`grid`");
    writer.finish()?;
    assert_eq!(read::<Scene>(&copy)?, scenes());
    Ok(())
}

#[test]
#[ignore = "writes and reads over 4 GiB"]
fn a_row_group_of_over_2_gib_reads_back() -> Result<()> {
    #[derive(Unischema)]
    struct Row {
        blob: Bytes,
    }
    let blob = |id: usize| id.to_le_bytes().repeat(500_000);
    let ours = tempfile::tempdir()?;
    let options = dtype_dataset::WriteOptions::new().durable(false).row_group_bytes(1 << 32);
    options
        .open::<Row>(&ours, dtype_dataset::Mode::Create)?
        .write_all((0..600).map(|id| Row { blob: blob(id).into() }))?;

    let batch = Dataset::open(&ours)?.read::<Row>()?.batches(600).next().unwrap()?;
    let blobs = batch.column(Row::FIELDS.blob).blobs();
    assert!(blobs.len() == 600 && blobs.iter().enumerate().all(|(id, found)| *found == Some(&blob(id))));

    let properties =
        WriterProperties::builder().set_dictionary_enabled(false).set_write_batch_size(1).build();
    let theirs = foreign_with(&batch.to_arrow()?, properties);
    for folder in [ours, theirs] {
        let file = std::fs::File::open(&crate::files::entries(&folder)[0])?;
        let footer = parquet::file::metadata::ParquetMetaDataReader::new().parse_and_finish(&file).unwrap();
        assert_eq!((footer.num_row_groups(), footer.file_metadata().num_rows()), (1, 600));
        for (id, row) in Dataset::open(&folder)?.read::<Row>()?.rows().enumerate() {
            assert!(row?.blob[..] == blob(id), "row {id}");
        }
    }
    Ok(())
}

#[test]
#[should_panic = "cannot pad to [2, 10000000, 10000000]: there is no memory"]
fn padding_past_the_memory_is_no_abort() {
    let batch = Batch::<Grid>::from_rows([grid(10_000_000, 0), grid(0, 10_000_000)]).unwrap();
    batch.column(Grid::FIELDS.grid).padded(Default::default());
}
