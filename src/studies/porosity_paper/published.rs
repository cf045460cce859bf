//! The results that the porosity paper reports, as confusion matrices.

use crate::learn::metrics::ConfusionMatrix;

/// A row pair of table 1: PICNN1 under one method of implementation.
pub struct PublishedMethod {
    /// The value of the setting `physics.method`.
    pub name: &'static str,
    pub training: ConfusionMatrix,
    pub validation: ConfusionMatrix,
}

/// A row of tables 3 and 5.
pub struct PublishedModel {
    /// The number of the physics loss, or 0 for none.
    pub loss: u8,
    /// The term's weight, for the losses 3 and 4.
    pub lambda: Option<f64>,
    pub training: ConfusionMatrix,
    pub test: ConfusionMatrix,
}

/// True positives, true negatives, false positives and false negatives.
type Counts = [u32; 4];

pub const METHODS: [PublishedMethod; 3] = [
    method("all", [757, 973, 79, 295], [174, 169, 16, 11]),
    method("misclassified", [790, 979, 73, 262], [174, 168, 17, 11]),
    method("missed_pores", [792, 986, 66, 260], [174, 169, 16, 11]),
];

pub const MODELS: [PublishedModel; 10] = [
    model(0, None, [1028, 1052, 0, 24], [0, 245, 4, 12]),
    model(1, None, [757, 973, 79, 295], [1, 231, 18, 11]),
    model(2, None, [714, 978, 74, 338], [1, 230, 19, 11]),
    model(3, Some(1.0), [793, 962, 90, 259], [1, 227, 22, 11]),
    model(3, Some(0.5), [775, 1016, 36, 277], [1, 238, 11, 11]),
    model(3, Some(0.05), [783, 987, 65, 269], [1, 232, 17, 11]),
    model(4, Some(1.0), [778, 954, 96, 274], [1, 226, 23, 11]),
    model(4, Some(0.5), [851, 862, 190, 201], [3, 204, 45, 9]),
    model(4, Some(0.05), [884, 790, 262, 168], [4, 186, 63, 8]),
    model(5, None, [716, 1012, 40, 336], [0, 239, 10, 12]),
];

const fn method(name: &'static str, training: Counts, validation: Counts) -> PublishedMethod {
    PublishedMethod {
        name,
        training: matrix(training),
        validation: matrix(validation),
    }
}

const fn model(loss: u8, lambda: Option<f64>, training: Counts, test: Counts) -> PublishedModel {
    PublishedModel {
        loss,
        lambda,
        training: matrix(training),
        test: matrix(test),
    }
}

const fn matrix(counts: Counts) -> ConfusionMatrix {
    let [
        true_positives,
        true_negatives,
        false_positives,
        false_negatives,
    ] = counts;
    ConfusionMatrix {
        true_positives,
        true_negatives,
        false_positives,
        false_negatives,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The accuracy as a percentage with two decimals.
    fn accuracy(counts: ConfusionMatrix) -> f64 {
        (counts.accuracy() * 1e4).round() / 100.0
    }

    #[test]
    fn the_published_counts_give_the_published_accuracies() {
        assert_eq!(
            MODELS.map(|model| accuracy(model.test)),
            [
                93.87, 88.89, 88.51, 87.36, 91.57, 89.27, 86.97, 79.31, 72.80, 91.57
            ]
        );
        // The paper prints 82.32 for PICNN4 at λ = 1, whose counts lack two frames.
        assert_eq!(
            MODELS.map(|model| accuracy(model.training)),
            [
                98.86, 82.22, 80.42, 83.41, 85.12, 84.13, 82.40, 81.42, 79.56, 82.13
            ]
        );
        // The paper truncates 84.078 to 84.07.
        assert_eq!(
            METHODS.map(|method| accuracy(method.training)),
            [82.22, 84.08, 84.51]
        );
        assert_eq!(
            METHODS.map(|method| accuracy(method.validation)),
            [92.70, 92.43, 92.70]
        );
    }
}
