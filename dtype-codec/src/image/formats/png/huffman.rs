//! Deflate's Huffman codes.

/// The bits of a symbol, first bit lowest.
#[derive(Clone, Copy, Default)]
pub(super) struct Code {
    pub(super) bits: u16,
    pub(super) len: u8,
}

/// A complete code of at most `longest` bits for the symbols that occur.
pub(super) fn codes<const N: usize>(counts: &[u32; N], longest: u8) -> [Code; N] {
    let mut codes = [Code::default(); N];
    // A count above its symbol, so that sorting numbers sorts by count.
    let mut leaves: Vec<u32> = (0..N)
        .filter(|&symbol| counts[symbol] > 0)
        .map(|symbol| counts[symbol] << 9 | symbol as u32)
        .collect();
    if let [only] = leaves[..] {
        leaves.push(1 << 9 | (only & 1 ^ 1));
    }
    leaves.sort_unstable();
    let mut of_length = lengths(leaves.iter().map(|leaf| leaf >> 9), longest);

    let mut rarest_first = leaves.iter().map(|leaf| (leaf & 511) as usize);
    for len in (1..=longest).rev() {
        rarest_first
            .by_ref()
            .take(of_length[usize::from(len)].into())
            .for_each(|symbol| codes[symbol].len = len);
    }
    // Canonical codes count up within a length. From here on `of_length` holds each one's next.
    let mut first = 0u16;
    for slot in &mut of_length[1..=longest.into()] {
        (*slot, first) = (first, (first + *slot) << 1);
    }
    for code in codes.iter_mut().filter(|code| code.len > 0) {
        let next = &mut of_length[usize::from(code.len)];
        code.bits = next.reverse_bits() >> (16 - code.len);
        *next += 1;
    }
    codes
}

/// How many codes there are of each length, for two or more weights in rising order.
fn lengths(weights: impl ExactSizeIterator<Item = u32>, longest: u8) -> [u16; 16] {
    let (leaves, longest) = (weights.len(), usize::from(longest));
    // Inner nodes arise in order of weight, so the lightest node is the next leaf or the next of those.
    let mut weights: Vec<u32> = weights.chain(std::iter::repeat_n(u32::MAX, leaves)).collect();
    let mut parents = vec![0; 2 * leaves - 1];
    let (mut leaf, mut inner) = (0, leaves);
    for parent in leaves..parents.len() {
        let mut lightest = || {
            let next = if leaf < leaves && weights[leaf] <= weights[inner] { &mut leaf } else { &mut inner };
            parents[*next] = parent;
            *next += 1;
            weights[*next - 1]
        };
        weights[parent] = lightest() + lightest();
    }
    let mut depths = parents;
    for node in (0..depths.len() - 1).rev() {
        depths[node] = depths[depths[node]] + 1;
    }

    let mut of_length = [0; 16];
    depths[..leaves].iter().for_each(|&depth| of_length[depth.min(longest)] += 1);
    // Cutting lengths overfills the code. Each round pairs a longest code with a shorter one.
    let filled: usize = (1..=longest).map(|len| usize::from(of_length[len]) << (longest - len)).sum();
    for _ in 1 << longest..filled {
        let shorter =
            (1..longest).rfind(|&len| of_length[len] > 0).expect("the symbols fit in `longest` bits");
        of_length[shorter] -= 1;
        of_length[shorter + 1] += 2;
        of_length[longest] -= 1;
    }
    of_length
}
