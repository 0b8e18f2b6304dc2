/** A failure that the person can put right: what happened, and what to do. */
export class Problem extends Error {
  constructor(title, advice) {
    super(advice);
    this.title = title;
  }
}
