//! Giving a decision tree the user's functions, under a built-in metric.

use super::custom::{Decision, Functions, Number};
use super::vectors::Place;
use crate::error::Cause;
use crate::search::{Item, Method, Split};

impl Method {
    /// Supplies the functions of a [decision tree](Self::decision_tree) under a built-in metric, as
    /// [`Custom::split`](crate::Custom::split) does under a function.
    ///
    /// `split` gets a node's items, and returns a function that changes no faster than the distance and is negative on
    /// about half of them, or other [`Functions`].
    ///
    /// `T` is an [`Item`] or what it holds: `String`, `Vec<f64>`, [`Place`], `Vec<bool>` or `Vec<String>`. No file
    /// holds functions, so give the method again to the builder that loads one.
    ///
    /// ```
    /// use nearwise::{Index, Method, Text};
    ///
    /// let by_sevens = Method::decision_tree().split(|words: &[String]| {
    ///     let sevens = |word: &String| word.matches('7').count() as f64;
    ///     let mean = words.iter().map(sevens).sum::<f64>() / words.len() as f64;
    ///     move |word: &String| sevens(word) - mean
    /// });
    /// let numerals = Vec::from_iter((0..1000).map(|number| number.to_string()));
    /// let index = Index::builder().method(by_sevens).build(Text::levenshtein(&numerals)?)?;
    /// assert_eq!(index.knn("7777", 1)?.positions(), [777]);
    /// # Ok::<(), nearwise::Error>(())
    /// ```
    pub fn split<T, F, M>(self, split: impl Fn(&[T]) -> F + Send + Sync + 'static) -> Self
    where
        T: TryFrom<Item> + 'static,
        F: Functions<T, M>,
    {
        self.try_split(move |items| Ok::<_, std::convert::Infallible>(split(items)))
    }

    /// As [`Self::split`], for a `split` that may fail.
    pub fn try_split<T, F, M, E>(self, split: impl Fn(&[T]) -> Result<F, E> + Send + Sync + 'static) -> Self
    where
        T: TryFrom<Item> + 'static,
        F: Functions<T, M>,
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        let plain = |decide: Decision<T>| {
            move |item: &T| decide(item).map(|(Number::Integer(value) | Number::Real(value))| value)
        };
        let split =
            Split::new(move |items| Ok(split(items).map_err(Cause::new)?.listed().into_iter().map(plain).collect()));
        Self { split: Some(split), ..self }
    }
}

impl TryFrom<Item> for Place {
    type Error = Item;

    fn try_from(item: Item) -> Result<Self, Item> {
        if let Item::Place { lat, lon } = item { Ok(Self { lat, lon }) } else { Err(item) }
    }
}
